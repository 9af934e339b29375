# Prometheus for up to three replicas on this machine, without containers.
global: { scrape_interval: 10s, evaluation_interval: 10s }
rule_files: [alerts.yml]
scrape_configs:
  - job_name: upstander
    static_configs:
      - targets: ["127.0.0.1:8080", "127.0.0.1:8081", "127.0.0.1:8082"]
