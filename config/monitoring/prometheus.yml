# Scrapes Ringway and loads its alerts. See docs/monitoring.md.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The alerts take the targets of one job to be replicas. Give another fleet its own job, named ringway-SOMETHING.
  - job_name: ringway
    static_configs:
      - targets: ["127.0.0.1:9901"]
