# For `promtool test rules`: the alerts that take hours or days to fire, beside a box that is well.
rule_files: [../../device/monitoring/alerts.yml]
evaluation_interval: 5m

tests:
  - interval: 5m
    input_series:
      - { series: 'up{job="plainfilm", instance="well"}', values: "1x1000" }
      - { series: 'up{job="plainfilm", instance="ill"}', values: "1x12 stale" }
      - { series: 'plainfilm_disk_free_bytes{instance="well"}', values: "100000000000-1000000x1000" }
      - { series: 'plainfilm_disk_free_bytes{instance="ill"}', values: "100000000000-90000000x1000" }
      - { series: 'plainfilm_update_interval_seconds{instance="well"}', values: "3600x1000" }
      - { series: 'plainfilm_update_interval_seconds{instance="ill"}', values: "3600x1000" }
      - { series: 'plainfilm_update_last_check_timestamp_seconds{instance="well"}', values: "0+300x1000" }
      - { series: 'plainfilm_update_last_check_timestamp_seconds{instance="ill"}', values: "0x1000" }
      - { series: 'plainfilm_repository_expiry_timestamp_seconds{instance="well"}', values: "2592000x1000" }
      - { series: 'plainfilm_repository_expiry_timestamp_seconds{instance="ill"}', values: "620000x1000" }
      - { series: 'plainfilm_revoked_signed_reports{instance="well"}', values: "2x1000" }
      - { series: 'plainfilm_revoked_signed_reports{instance="ill"}', values: "0x100 2x900" }
      - { series: 'plainfilm_studies{status="failed", instance="well"}', values: "9x1000" }
      - { series: 'plainfilm_studies{status="failed", instance="ill"}', values: "0x100 1+1x900" }
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: []
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 12h
        exp_samples:
          - { labels: '{alertname="PlainfilmBoxSilent", instance="ill"}', value: 1 }
          - { labels: '{alertname="PlainfilmDiskFilling", instance="ill"}', value: 1 }
          - { labels: '{alertname="PlainfilmUpdateCheckLate", instance="ill"}', value: 1 }
          - { labels: '{alertname="PlainfilmRepositoryExpiring", instance="ill"}', value: 1 }
          - { labels: '{alertname="PlainfilmSignedFromRevokedRelease", instance="ill"}', value: 1 }
          - { labels: '{alertname="PlainfilmStudiesFailing", instance="ill"}', value: 1 }
