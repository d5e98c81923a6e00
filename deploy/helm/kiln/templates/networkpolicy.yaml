{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kiln.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "kiln.selector" . | nindent 6 }}
  # The daemon opens no connection of its own, so there is no egress rule.
  policyTypes: [Ingress, Egress]
  ingress:
    {{- /* A rule with an empty list of peers would admit everybody. */}}
    {{- if and .Values.remote.enabled $policy.clients }}
    - from: {{ toJson $policy.clients }}
      ports: [{port: grpc}]
    {{- end }}
    {{- if and .Values.metrics.enabled $policy.scrapers }}
    - from: {{ toJson $policy.scrapers }}
      ports: [{port: metrics}]
    {{- end }}
{{- end }}
