# `docker compose up -d`, in a folder that also holds secrets.env and config/site.toml.
services:
  edgecount:
    image: localhost/edgecount:arm64
    pull_policy: never
    command: [watch, --config, /data/site.toml]
    env_file: secrets.env
    # For the page to save, user 1000 must own config/ and its site.toml. The volume keeps the history,
    # and what `docker compose run --rm edgecount bench --save` finds.
    volumes: ["./config:/data", "history:/home/edgecount"]
    tmpfs: [/tmp]
    # The history's folder. A container's own time zone is UTC, so set time_zone in site.toml.
    environment: { STATE_DIRECTORY: /home/edgecount }
    # The page stays on the board's own loopback, and MQTT's default topic has the board's name.
    network_mode: host
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits: { core: 0 }
    logging: { driver: local }
    # For a V4L2 camera; 44 is the video group on Debian.
    # devices: [/dev/video0]
    # group_add: ["44"]

volumes:
  history:
