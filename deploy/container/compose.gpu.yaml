# Needs the NVIDIA Container Toolkit.
services:
  kilnd:
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, compute, utility]
