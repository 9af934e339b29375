apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../base]

images:
  - { name: registry.example.com/upstander, newTag: 0.1.0-cuda }

patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: upstander
      spec:
        # A surge would need a spare GPU.
        strategy:
          rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
        template:
          spec:
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - name: worker
                resources:
                  requests: { memory: 2Gi }
                  limits: { memory: 4Gi, nvidia.com/gpu: 1 }
