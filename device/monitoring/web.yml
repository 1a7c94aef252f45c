# For the fleet's Prometheus: only a holder of a certificate from fleet.pem may send or query.
tls_server_config:
  cert_file: prometheus.pem
  key_file: prometheus.key
  client_ca_file: fleet.pem
  client_auth_type: RequireAndVerifyClientCert
