global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: upstander
    # Compose answers for the service's name with every replica's address.
    dns_sd_configs:
      - { names: [worker], type: A, port: 8080, refresh_interval: 10s }
