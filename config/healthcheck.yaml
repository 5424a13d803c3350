# Every setting, with its default. Give a file like this with --config or HEALTHCHECK_CONFIG; it needs only
# the settings that you change. The environment beats the file: net.rate is HEALTHCHECK_NET__RATE, with commas
# between the items of a list. A flag beats both.

# Where sets, the queue and results are kept.
store:
  # A SQLite file, or a CouchDB URL such as http://user:password@host:5984 (--store). By default, a file in
  # the user's data folder.
  url: null
  # The start of every database's name.
  prefix: "zonestat"
  # The longest wait for CouchDB to answer, or for another process to let go of the SQLite file.
  timeout: 60

# What several daemons share work through.
redis:
  # Such as redis://:password@host:6379/0 (--redis). Without it, only one daemon can work.
  url: null

# What a run gathers, and how much at once.
crawl:
  # The collectors of a new run (--collect). `page` is the only other one.
  collect: ["dnscheck", "mail", "smtp", "web", "tls", "geoip"]
  # Domains that one process examines at a time, not counting those that have waited over a second.
  concurrency: 200
  # Domains that one process holds at most, waiting ones and unwritten results included.
  ceiling: 1000
  # Seconds before a domain whose gathering failed is tried again. It doubles with each requeue.
  pause: 1
  # Seconds before a domain is looked at again, if a verdict rests on silence or a failed connection.
  second_look: 60
  # Seconds of silence after which a process counts as dead, and its work is taken over.
  lease: 20

# `healthcheck daemon`.
daemon:
  # Worker processes (--workers). More than one need Redis.
  workers: 1
  # Seconds that domains in flight get to finish after SIGTERM. The rest are handed back.
  drain: 30
  # Where /metrics and /health listen. They ask for no password.
  address: "127.0.0.1"
  # The port of /metrics and /health; null switches them off.
  port: 9853

# Where the crawler sends, how fast, and in whose name.
net:
  # The only networks that it sends to (--allow). `global` is all globally routable unicast.
  allow: ["global"]
  # Queries a second to one address, across the whole fleet (--rate). 0 lifts the limit.
  rate: 200
  # Other rates for some networks, such as {"192.0.2.0/24": 5000}. The longest prefix wins.
  rates: {}
  # A URL or mail address where those you crawl can reach you. It is sent in the User-Agent.
  contact: null
  # How long a crawl pauses for a path that fails. Then that part is not measured, or a scan ends.
  patience: 180
  # Hosts that ought to accept on ports 80 and 443. They are tried if no other server shows a port open.
  web_controls: ["www.iana.org", "www.ripe.net"]
  # Likewise for port 25. They must offer STARTTLS, which shows that nothing on our side strips it.
  smtp_controls: ["gmail-smtp-in.l.google.com", "mail.ietf.org"]

# The resolver.
dns:
  # A root hints file (--hints). By default, the one shipped.
  hints: null
  # A file with the DS records of the root's keys. By default, IANA's. Only a lab has others.
  trust_anchor: null
  # The port of every name server. Only a lab has another.
  port: 53
  # The longest wait for one reply, in seconds (--timeout).
  timeout: 3
  # How often a UDP query is sent before silence counts.
  tries: 6
  # Entries in each cache that domains share.
  cache_size: 50000

# What one domain's DNS may cost. A domain that runs out keeps its findings, labelled as partial.
budget:
  # Time spent waiting in our own rate limiter is not counted.
  seconds: 120
  # Distinct questions to distinct addresses.
  queries: 5000
  # How deep the lookups of name servers without glue may nest.
  depth: 8

# Which test cases run, and how their findings are rated.
checks:
  # Test cases or areas to switch off, such as [nameserver15, syntax].
  disabled: []
  # Other levels for tags, such as {DS07_NOT_SIGNED: NOTICE, consistency01.NO_RESPONSE: WARNING}.
  levels: {}
  # The lowest level that is stored or shown (--level).
  keep: "NOTICE"
  # Warn of signatures with fewer days left. By default, a tenth of their lifetime and a week at most.
  expiry_days: null

# Where AS numbers and prefixes come from.
asn:
  # A DNS zone in Team Cymru's format. It is used unless `file` is set.
  cymru_zone: "asn.cymru.com"
  # An iptoasn table (.tsv or .tsv.gz) or an ASN database (.mmdb).
  file: null

# The `mail` collector.
mail:
  # Where to look for DKIM keys. Each costs one query a domain.
  dkim_selectors: ["default", "google", "selector1", "selector2"]

# The `smtp` collector.
smtp:
  # The port of every mail server. Only a lab has another.
  port: 25
  # The name in EHLO, which should lead to your contact page. By default, this host's name or address.
  ehlo_name: null
  # The longest visit, once connected. Some servers delay their greeting by 15 seconds or more.
  timeout: 45
  # In one run. A server is visited again only for a name that its certificates so far do not cover.
  visits_per_address: 3

# The `web` collector, and the connections of every collector.
web:
  # The port of http:// URLs that name none. Only a lab has another.
  http_port: 80
  # Likewise for https://.
  https_port: 443
  # The longest wait for each of a connection, a handshake, a response's headers and its body.
  timeout: 10
  # No request begins later than this into the visit to a domain.
  seconds: 60
  # How many redirects are followed from one URL.
  redirects: 10
  # How much of a front page is read, before and after decompression.
  body_bytes: 524288
  # Connections that one process keeps open to one web or mail server address.
  connections_per_address: 8

# Certificates and handshakes, for web and mail.
tls:
  # The trusted roots, in PEM. By default, Mozilla's.
  ca_file: null

# The `page` collector.
page:
  # How many of a front page's resources are fetched.
  resources: 100
  # How much of each is read, before and after decompression.
  resource_bytes: 2097152
  # No more resources are fetched once this much has been read, after decompression.
  total_bytes: 20971520
  # Or once this much time has passed.
  seconds: 60

# The `geoip` collector.
geoip:
  # A city or country database (.mmdb) from MaxMind or DB-IP. Without it, places are absent.
  file: null

# The lists, zone files and AS tables that are read.
input:
  # The longest line, in characters.
  max_line: 100000
  # The most that a file may hold, once unpacked.
  max_megabytes: 50000
  # How many times its own size an archive may unpack to. The first 4 MB are always allowed.
  max_ratio: 200
  # The most that an xlsx workbook may unpack to. Its text is held in memory.
  max_workbook_megabytes: 500
  # The percentage by which a zone or the AS table may shrink, unless its file shows that it is whole.
  max_shrink: 10
  # What `healthcheck asn update` downloads when it is given no file.
  asn_url: "https://ftp.ripe.net/ripe/asnames/asn.txt"

# `healthcheck zone fetch` and `healthcheck zone import`.
zone:
  # The zone to transfer, such as se.
  name: null
  # Names or addresses of the servers to transfer it from, tried in turn. HOST@PORT gives another port.
  servers: []
  # The port of a server that names none.
  port: 53
  # The name of the TSIG key. Without one, the transfer is not signed.
  tsig_name: null
  # The key's algorithm.
  tsig_algorithm: "hmac-sha256"
  # The key, in base64. Best given as HEALTHCHECK_ZONE__TSIG_SECRET.
  tsig_secret: null
  # The longest wait for the next part of a transfer.
  timeout: 60
  # Domains that are known to be delegated. A copy of their zone that lacks one is refused.
  flag_domains: []

# `healthcheck serve`.
dashboard:
  # The address to listen on (--host). Any other than loopback needs a user: `healthcheck user add`.
  host: "127.0.0.1"
  # The port to listen on (--port).
  port: 8053
  # A PEM file with a certificate and its chain, to serve HTTPS.
  certificate: null
  # A PEM file with the certificate's key, unless that is in the same file.
  key: null
  # The addresses or networks of reverse proxies, whose X-Forwarded-For tells who is signing in.
  proxies: []
  # Seconds until a user must sign in again.
  session: 43200
  # Checks on demand that may be under way, for all users together.
  checks_at_once: 32
  # The quota of each user who has none of their own (`user grant --quota`).
  checks_per_hour: 600

# Who runs a server.
operators:
  # A TOML file that joins an operator's domains and networks under one name. See docs/causes.md.
  file: null

# The validation of routes to name, mail and web servers.
rpki:
  # Validated prefixes, as the JSON of rpki-client or Routinator. Without it, routes are not judged.
  file: null
  # With an older file, routes are not measured. A file is read again when it changes.
  max_age: 172800

# A signed summary that `scan` and `daemon` post when a run ends.
webhook:
  # Where to post it, over HTTP or HTTPS.
  url: null
  # The key of the signature. It is needed with `url`.
  secret: null
  # How often it is sent before we give up.
  tries: 10
  # Seconds before the second try. It doubles with each further one.
  pause: 1
  # Seconds that `scan` keeps trying after its run has ended. It then leaves the summary to a daemon.
  wait: 10

# What `check --policy` and the API reject a domain for. `check --verbose` shows each cause's id.
policies:
  # Two working, authoritative and consistent servers, right glue, and any DS leading to valid data.
  predelegation: ["no-delegation", "no-working-server", "lame-server", "server-without-address", "local-address", "too-few-servers", "same-address", "server-alias", "no-tcp", "failed-queries", "serials-differ", "zones-differ", "delegation-differs", "glue-differs", "wrong-ds", "ds-without-keys", "bogus", "unsigned-server", "broken-denial", "no-signatures", "false-signatures", "expired-signatures", "early-signatures"]
  # Your own, by name, such as {signed: [unsigned, no-ds, wrong-ds, bogus]}.
  custom: {}

# How domains are scored. A run keeps the weights that it was queued with.
score:
  # The points that a cause of this level takes from the 100 of its service.
  notice: 2
  # Likewise.
  warning: 10
  # Likewise.
  error: 30
  # Likewise.
  critical: 60
  # The highest score of a service that fails for some clients.
  degraded: 69
  # The lowest score of a service that is not down. A domain whose mail or web is down stays below it.
  floor: 20
  # The weight of DNS in the overall score.
  dns: 2
  # The weight of mail in the overall score.
  mail: 1
  # The weight of the web in the overall score.
  web: 1
