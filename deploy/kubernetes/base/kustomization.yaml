# Edit the image and the settings, then: kubectl apply -k deploy/kubernetes/base
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [worker.yaml, scaler.yaml]

images:
  - { name: upstander, newName: registry.example.com/upstander, newTag: 0.1.0 }

# Changing one of these renames the ConfigMap, which rolls the replicas.
configMapGenerator:
  - name: upstander
    literals:
      - UPSTANDER_BROKERS=kafka.default.svc:9092
      - UPSTANDER_REDIS_URL=redis://redis.default.svc:6379/0
      - UPSTANDER_GROUP=upstander
      - UPSTANDER_POSTS_TOPIC=posts
