{{- if .Values.remote.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "kiln.metadata" . | nindent 2 }}
spec:
  # Its name resolves to every ready daemon, and gRPC's client balances over them.
  clusterIP: None
  selector:
    {{- include "kiln.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.remote.port }}, targetPort: grpc}
{{- end }}
