#!/usr/bin/env bash
# Installs the Helm chart into a real API server on loopback, and checks the Compose files.
source "$(dirname "$0")/common.sh"
conda_tools deploy-tools "helm kubectl kube-apiserver etcd docker-compose" \
  "kubernetes-helm kubernetes-server kubernetes-client etcd docker-compose"

docker-compose -f "$deploy"/container/compose.yaml -f "$deploy"/container/compose.gpu.yaml \
  -f "$deploy"/container/compose.remote.yaml --profile example config --quiet
helm lint --strict --quiet "$deploy/helm/kiln"

read -r store peer api < <(free_ports 3)
token=$(openssl rand -hex 16)
echo "$token,tester,1,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048 2>/dev/null
serve etcd --data-dir etcd --unsafe-no-fsync --listen-peer-urls "http://127.0.0.1:$peer" \
  --{listen,advertise}-client-urls="http://127.0.0.1:$store"
serve kube-apiserver --etcd-servers "http://127.0.0.1:$store" --cert-dir certs --token-auth-file tokens.csv \
  --{bind,advertise}-address=127.0.0.1 --secure-port "$api" --endpoint-reconciler-type none \
  --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer https://kiln.test \
  --service-account-{key,signing-key}-file=accounts.key

export KUBECONFIG=$work/config HELM_CACHE_HOME=$work KUBECACHEDIR=$work NO_PROXY=127.0.0.1
{
  kubectl config set-cluster test --server "https://127.0.0.1:$api" \
    --certificate-authority certs/apiserver.crt
  kubectl config set-credentials tester --token "$token"
  kubectl config set-context test --cluster test --user tester
  kubectl config use-context test
} >/dev/null
await kubectl get namespace default

install() {
  helm template "$1" "$deploy/helm/kiln" "${@:2}" | kubectl apply --dry-run=server --validate=strict -f -
  helm install "$1" "$deploy/helm/kiln" "${@:2}" >/dev/null
}
container() { kubectl get daemonset "$1" -o "jsonpath={.spec.template.spec.containers[0].$2}"; }

install kiln --set 'remote.clientCaSecret=ca,admins={token:ops},preload={c64 64,sgemm 8}'
expect "$(container kiln 'resources.limits.nvidia\.com/gpu')" 1
expect "$(container kiln 'readinessProbe.exec.command[*]')" "kiln health"
expect "$(container kiln 'volumeMounts[*].name')" "socket cache tmp preload client-ca tls tokens"
expect "$(kubectl get service kiln -o 'jsonpath={.spec.clusterIP}')" None
expect "$(kubectl get networkpolicy kiln -o 'jsonpath={.spec.ingress[*].ports[*].port}')" "grpc metrics"

install local --set 'remote.enabled=false,tokenSecret=,gpu.count=0,cache.hostPath=' \
  --set-json 'networkPolicy.scrapers=[]'
expect "$(container local-kiln 'resources.limits')" '{"memory":"32Gi"}'
expect "$(kubectl get networkpolicy local-kiln -o 'jsonpath={.spec.ingress}')" ""

# A port open to other hosts without authentication is refused.
expect "$(helm template "$deploy/helm/kiln" --set tokenSecret= 2>&1 | grep -c 'remote.enabled needs')" 1

# The daemon runs with the very arguments and files that the pod gets, and the probe passes.
mkdir -p root/etc/kiln/{tls,client-ca,tokens,preload} root/run/kiln
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=kiln \
  -keyout root/etc/kiln/tls/tls.key -out root/etc/kiln/tls/tls.crt 2>/dev/null
cp root/etc/kiln/tls/tls.crt root/etc/kiln/client-ca/ca.crt
echo "ops $token" >root/etc/kiln/tokens/tokens
kubectl get configmap kiln -o 'jsonpath={.data.cases}' >root/etc/kiln/preload/cases
read -ra arguments < <(container kiln 'args[*]' |
  sed -E "s#([=:])/#\1$work/root/#g; s/0\.0\.0\.0:[0-9]+/127.0.0.1:0/g; s/=gpu/=cpu/"; echo)
serve "$build/bin/kilnd" "${arguments[@]}"
KILN_ADDRESS=unix:$work/root/run/kiln/kiln.sock await "$build/bin/kiln" health
