# Example alert rules for the metrics of `healthcheck serve`. docs/monitoring.md describes each metric.
groups:
  - name: healthcheck
    rules:
      - alert: HealthcheckRunOverdue
        expr: time() - healthcheck_set_run_finished_timestamp_seconds > 2 * 86400
        labels: {severity: warning}
        annotations:
          summary: "No run of {{ $labels.set }} has finished for two days"
      - alert: HealthcheckManyDomainsDown
        expr: >
          healthcheck_set_domains_by_impact{service="dns", state="down"}
          / ignoring(service, state) healthcheck_set_domains > 0.05
        labels: {severity: critical}
        annotations:
          summary: "DNS is down for {{ $value | humanizePercentage }} of {{ $labels.set }}"
      - alert: HealthcheckMoreDomainsDown
        expr: >
          healthcheck_set_domains_by_impact{state="down"}
          - healthcheck_set_domains_by_impact{state="down"} offset 1d > 10
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is down for {{ $value }} more domains of {{ $labels.set }} than a day ago"
      - alert: HealthcheckScoreFell
        expr: healthcheck_set_mean_score{area="overall"} offset 7d - healthcheck_set_mean_score{area="overall"} > 5
        labels: {severity: warning}
        annotations:
          summary: "The mean score of {{ $labels.set }} has fallen by {{ $value | humanize }} in a week"
      - alert: HealthcheckMuchNotMeasured
        expr: healthcheck_set_domains_by_level{level="unmeasured"} / ignoring(level) healthcheck_set_domains > 0.1
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.set }} was not measured; run `healthcheck doctor`"
