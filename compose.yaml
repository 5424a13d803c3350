# CouchDB, Redis and one daemon. It needs two passwords, in the environment or in a file .env:
#
#   (umask 077; printf 'COUCHDB_PASSWORD=%s\nREDIS_PASSWORD=%s\n' $(openssl rand -hex 16) $(openssl rand -hex 16) > .env)
#
# They become parts of URLs, so keep to letters and digits. For daemons on other hosts, set ADDRESS to this
# host's IPv4 address on a private network.
name: healthcheck

services:
  couchdb:
    image: couchdb:3
    restart: unless-stopped
    environment:
      COUCHDB_USER: admin
      COUCHDB_PASSWORD: ${COUCHDB_PASSWORD:?choose a password for CouchDB}
    ports: ["${ADDRESS:-127.0.0.1}:5984:5984"]
    volumes: ["couchdb:/opt/couchdb/data"]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?choose a password for Redis}"]
    ports: ["${ADDRESS:-127.0.0.1}:6379:6379"]

  daemon:
    build: .
    restart: unless-stopped
    depends_on: [couchdb, redis]
    # A bridge would put every query through connection tracking, and has no IPv6 by default.
    network_mode: host
    environment:
      HEALTHCHECK_STORE__URL: http://admin:${COUCHDB_PASSWORD:?}@${ADDRESS:-127.0.0.1}:5984
      HEALTHCHECK_REDIS__URL: redis://:${REDIS_PASSWORD:?}@${ADDRESS:-127.0.0.1}:6379/0
      HEALTHCHECK_DAEMON__WORKERS: ${WORKERS:-1}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9853/health')"]
    stop_grace_period: 60s
    read_only: true
    # A run's tables are cached in /data. Large queries spill into /tmp, which must therefore be on disk too.
    volumes: ["data:/data", /tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  couchdb:
  data:
