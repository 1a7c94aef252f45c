# Prometheus's alert rules for a fleet. Change the limits to suit yours.
groups:
  - name: plainfilm
    rules:
      - alert: PlainfilmBoxDown
        expr: up{job="plainfilm"} == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: PlainfilmBoxSilent
        expr: max by (instance) (max_over_time(up{job="plainfilm"}[7d])) unless on (instance) up{job="plainfilm"}
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has stopped sending its metrics."

      - alert: PlainfilmFault
        expr: plainfilm_faults > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot take or draft images. Its /health says why."

      - alert: PlainfilmDiskFilling
        expr: predict_linear(plainfilm_disk_free_bytes[1d], 7 * 86400) < 2^30
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "At this rate, the disk of {{ $labels.instance }} is full within a week."

      - alert: PlainfilmHot
        expr: plainfilm_temperature_celsius > 70
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is at {{ $value }} °C."

      - alert: PlainfilmCriticalResultUncommunicated
        expr: plainfilm_critical_results_uncommunicated > 0
        for: 30m
        labels: { severity: critical }
        annotations:
          summary: "Nobody has been told of a critical result on {{ $labels.instance }}."

      - alert: PlainfilmDeliveryStuck
        expr: plainfilm_delivery_wait_seconds > 900
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Results from {{ $labels.instance }} are not reaching {{ $labels.destination }}."

      - alert: PlainfilmStudiesFailing
        expr: delta(plainfilm_studies{status="failed"}[1h]) >= 3
        labels: { severity: warning }
        annotations:
          summary: "Several studies have failed on {{ $labels.instance }} within an hour."

      - alert: PlainfilmStudiesFlagged
        expr: plainfilm_studies_flagged > 0
        for: 4h
        labels: { severity: warning }
        annotations:
          summary: "A flagged study on {{ $labels.instance }} waits for a person."

      - alert: PlainfilmUpdateRefused
        expr: plainfilm_update_refusal{kind!~"unreachable|download"}
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused an update ({{ $labels.kind }}). `plainfilm status` says why."

      - alert: PlainfilmRepositoryUnreachable
        expr: plainfilm_update_refusal{kind=~"unreachable|download"}
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot fetch updates, so it would miss a revocation."

      - alert: PlainfilmUpdateCheckLate
        expr: time() - plainfilm_update_last_check_timestamp_seconds > 3 * plainfilm_update_interval_seconds + 3600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has stopped looking for updates."

      - alert: PlainfilmRepositoryExpiring
        expr: plainfilm_repository_expiry_timestamp_seconds - time() < 7 * 86400 and plainfilm_update_interval_seconds
        labels: { severity: warning }
        annotations:
          summary: "The repository that {{ $labels.instance }} polls expires within a week. Run `plainfilm-host renew`."

      - alert: PlainfilmTrialUnfinished
        expr: plainfilm_on_trial == 1
        for: 3d
        labels: { severity: warning }
        annotations:
          summary: "The release on {{ $labels.instance }} is still on trial. Is the box getting studies?"

      - alert: PlainfilmSignedFromRevokedRelease
        expr: plainfilm_revoked_signed_reports > min_over_time(plainfilm_revoked_signed_reports[3d])
        labels: { severity: warning }
        annotations:
          summary: "Reports on {{ $labels.instance }} were signed from a revoked release's drafts. `plainfilm studies --revoked` lists them."

      - alert: PlainfilmUnitDrifting
        expr: plainfilm_unit_drifting == 1
        labels: { severity: warning }
        annotations:
          summary: "The share of refusals or alarms from {{ $labels.unit }} on {{ $labels.instance }} has moved sharply."

      - alert: PlainfilmAgreementFallen
        expr: plainfilm_agreement_auroc{reference="hospital"} < 0.7 and plainfilm_agreement_positives >= 30
        for: 1d
        labels: { severity: warning }
        annotations:
          summary: "On {{ $labels.instance }}, the model ranks {{ $labels.finding }} poorly against the hospital's own reports."
