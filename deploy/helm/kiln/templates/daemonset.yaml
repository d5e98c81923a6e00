{{- $remote := .Values.remote }}
{{- if and $remote.enabled (not (and $remote.tlsSecret (or $remote.clientCaSecret .Values.tokenSecret))) }}
{{- fail "remote.enabled needs remote.tlsSecret, and tokenSecret or remote.clientCaSecret" }}
{{- end }}
{{- $secrets := dict "tokens" .Values.tokenSecret }}
{{- if $remote.enabled }}
{{- $secrets = merge $secrets (dict "tls" $remote.tlsSecret "client-ca" $remote.clientCaSecret) }}
{{- end }}
{{- $resources := deepCopy (.Values.resources | default dict) }}
{{- if int .Values.gpu.count }}
{{- $resources = merge $resources (dict "limits" (dict .Values.gpu.resource .Values.gpu.count)) }}
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "kiln.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "kiln.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kiln.selector" . | nindent 8 }}
      annotations:
        checksum/preload: {{ toJson .Values.preload | sha256sum | quote }}
        {{- if .Values.metrics.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.metrics.port | quote }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      # They would put variables such as KILN_PORT in the environment.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . | quote }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # The kubelet makes host folders for root, and fsGroup does not apply to them.
        - name: own-folders
          {{- include "kiln.image" . | nindent 10 }}
          command: [install, -d, -o, "10001", -g, "10001", -m, "0750", /run/kiln, /var/cache/kiln]
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN, FOWNER]}
          volumeMounts:
            {{- include "kiln.folders" . | nindent 12 }}
      containers:
        - name: kilnd
          {{- include "kiln.image" . | nindent 10 }}
          args:
            - --listen=unix:/run/kiln/kiln.sock
            - --cache-dir=/var/cache/kiln
            - --device={{ if int .Values.gpu.count }}gpu{{ else }}cpu{{ end }}
            - --log-format={{ .Values.logFormat }}
            - --drain-seconds={{ .Values.drainSeconds }}
            - --preload=/etc/kiln/preload/cases
            {{- if $remote.enabled }}
            - --listen=0.0.0.0:{{ $remote.port }}
            - --tls-cert=/etc/kiln/tls/tls.crt
            - --tls-key=/etc/kiln/tls/tls.key
            {{- if $remote.clientCaSecret }}
            - --tls-client-ca=/etc/kiln/client-ca/ca.crt
            {{- end }}
            {{- end }}
            {{- if .Values.tokenSecret }}
            - --token-file=/etc/kiln/tokens/tokens
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - --metrics=0.0.0.0:{{ .Values.metrics.port }}
            {{- end }}
            {{- range .Values.admins }}
            - {{ printf "--admin=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            {{- if $remote.enabled }}
            - {name: grpc, containerPort: {{ $remote.port }}}
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
            {{- end }}
          startupProbe:
            {{- include "kiln.probe" . | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 900
          readinessProbe:
            {{- include "kiln.probe" . | nindent 12 }}
            periodSeconds: 5
          livenessProbe:
            {{- include "kiln.probe" . | nindent 12 }}
            periodSeconds: 20
          resources: {{ toJson $resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- include "kiln.folders" . | nindent 12 }}
            - {name: tmp, mountPath: /tmp}
            - {name: preload, mountPath: /etc/kiln/preload, readOnly: true}
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $name }}, mountPath: /etc/kiln/{{ $name }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: socket
          hostPath: {path: {{ quote .Values.socketHostPath }}, type: DirectoryOrCreate}
        - name: cache
          {{- if .Values.cache.hostPath }}
          hostPath: {path: {{ quote .Values.cache.hostPath }}, type: DirectoryOrCreate}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
        - name: preload
          configMap: {name: {{ include "kiln.name" . }}}
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $name }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 0440}
        {{- end }}
        {{- end }}
