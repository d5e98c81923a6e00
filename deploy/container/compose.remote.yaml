# Put tls.crt, tls.key and tokens in ./secrets, readable by user 10001. The whole folder is
# mounted, so that the daemon sees a file that is replaced.
services:
  kilnd:
    command:
      - --listen=unix:/run/kiln/kiln.sock
      - --listen=0.0.0.0:7461
      - --cache-dir=/var/cache/kiln
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
      - --token-file=/run/secrets/tokens
    ports: ["7461:7461"]
    volumes:
      - ./secrets:/run/secrets:ro
