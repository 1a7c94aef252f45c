# Prometheus in agent mode, on a box that nothing outside may connect to.
global:
  scrape_interval: 60s

scrape_configs:
  - job_name: plainfilm
    scheme: https
    tls_config: { ca_file: hospital.pem, server_name: clinic.example.org }
    static_configs:
      - targets: ["127.0.0.1:8080"]
        # Every agent scrapes the same address, so each needs a name of its own.
        labels: { instance: clinic.example.org }

remote_write:
  - url: https://prometheus.example.org:9090/api/v1/write
    tls_config: { ca_file: fleet.pem, cert_file: agent.pem, key_file: agent.key }
