# One daemon for the containers that mount the volume "socket" and join group 10001.
#
#   docker compose -f compose.yaml up                        on the CPU
#   docker compose -f compose.yaml -f compose.gpu.yaml up    on NVIDIA GPUs
#
# Add -f compose.remote.yaml to serve other hosts too.
name: kiln
services:
  kilnd:
    image: kiln
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    restart: unless-stopped
    stop_grace_period: 45s
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    volumes:
      - socket:/run/kiln
      - cache:/var/cache/kiln

  # A model for your own services: docker compose run client status
  client:
    image: kiln
    profiles: [example]
    entrypoint: [kiln]
    command: [devices]
    user: "20000"
    group_add: ["10001"]
    network_mode: none
    volumes:
      - socket:/run/kiln:ro
    depends_on:
      kilnd:
        condition: service_healthy

volumes:
  socket:
  cache:
