"""Images, video and streams in, frames out."""
