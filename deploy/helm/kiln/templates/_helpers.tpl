{{- define "kiln.name" -}}
{{- ternary .Release.Name (printf "%s-kiln" .Release.Name) (contains "kiln" .Release.Name) -}}
{{- end -}}

{{- define "kiln.selector" -}}
app.kubernetes.io/name: kiln
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kiln.metadata" -}}
name: {{ include "kiln.name" . }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "kiln.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "kiln.image" -}}
image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{- /* Kubernetes's own gRPC probe cannot speak TLS, so these go through the Unix socket. */ -}}
{{- define "kiln.probe" -}}
exec:
  command: [kiln, health]
timeoutSeconds: 5
{{- end -}}

{{- define "kiln.folders" -}}
- {name: socket, mountPath: /run/kiln}
- {name: cache, mountPath: /var/cache/kiln}
{{- end -}}
