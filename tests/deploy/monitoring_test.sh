#!/usr/bin/env bash
# Tests the alert rules, and gives every query of the dashboard to a Prometheus that scrapes a daemon.
source "$(dirname "$0")/common.sh"

# Installing the package would start a server, so it is only unpacked.
PATH=$PATH:$build/prometheus/usr/bin
if ! hash promtool prometheus 2>/dev/null; then
  apt-get download prometheus || exit 77
  dpkg-deb --extract prometheus_*.deb "$build/prometheus"
fi

promtool test rules "$tests/alerts_test.yaml"

read -r metrics web < <(free_ports 2)
export KILN_ADDRESS=unix:$work/kiln.sock no_proxy=127.0.0.1
serve "$build/bin/kilnd" --listen="$KILN_ADDRESS" --metrics="127.0.0.1:$metrics" --cache-dir="$build/test-cache"
await "$build/bin/kiln" health
write_zeros in.npy
"$build/bin/kiln" fft in.npy out.npy

curl -sf "http://127.0.0.1:$metrics/metrics" >scrape.txt
promtool check metrics <scrape.txt
grep -qx 'kiln_jobs_completed_total 1' scrape.txt
for name in $(grep -ohE '(kiln|process)_[a-z_]+' "$deploy/monitoring/alerts.yaml"); do
  grep -q "^${name}[ {]" scrape.txt || { echo "the daemon has no $name"; exit 1; }
done

cat >prometheus.yaml <<END
scrape_configs:
  - {job_name: kiln, scrape_interval: 200ms, static_configs: [{targets: ["127.0.0.1:$metrics"]}]}
END
serve prometheus --config.file=prometheus.yaml --storage.tsdb.path=data --web.listen-address="127.0.0.1:$web"
has_series() { promtool query instant "http://127.0.0.1:$web" "$1" | grep -q '=>'; }
jq -r '.panels[].targets[].expr | gsub("\\$instance"; ".*") | gsub("\\$__rate_interval"; "1m")' \
  "$deploy/monitoring/dashboard.json" >queries
test -s queries
while read -r query; do await has_series "$query"; done <queries
