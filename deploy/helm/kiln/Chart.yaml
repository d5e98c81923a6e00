apiVersion: v2
name: kiln
description: An FFT and BLAS service, with one daemon on each GPU node
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
