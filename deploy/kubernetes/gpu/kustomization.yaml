# Edit the image, then: kubectl apply -k deploy/kubernetes/gpu
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [../base]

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
                image: registry.example.com/upstander:0.1.0-cuda
                resources:
                  requests: { memory: 2Gi }
                  limits: { memory: 4Gi, nvidia.com/gpu: 1 }
