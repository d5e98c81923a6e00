apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kiln.metadata" . | nindent 2 }}
data:
  cases: {{ join "\n" .Values.preload | quote }}
