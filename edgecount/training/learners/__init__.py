"""Each kind of model's examples, loss and scores."""
