# A rule file for Prometheus. Where series have a namespace, it tells installations apart.
groups:
  - name: paddock-traffic
    rules:
      - alert: PaddockChatsFailing
        expr: |
          sum by (namespace, model) (rate(paddock_chat_requests_total{outcome="error"}[5m]))
            / sum by (namespace, model) (rate(paddock_chat_requests_total{outcome=~"ok|error"}[5m])) > 0.05
          and sum by (namespace, model) (increase(paddock_chat_requests_total{outcome="error"}[5m])) >= 3
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 5% of chats with {{ $labels.model }} fail. See its log, and the portal's.
      - alert: PaddockModelBusy
        expr: |
          sum by (namespace, model) (rate(paddock_chat_requests_total{outcome="busy"}[5m]))
            / sum by (namespace, model) (rate(paddock_chat_requests_total{outcome=~"ok|error|busy"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of chats with {{ $labels.model }} find its queue full. Give it more capacity.
      - alert: PaddockFirstTokenSlow
        expr: |
          histogram_quantile(0.95, sum by (namespace, model, le) (rate(paddock_chat_first_token_seconds_bucket[5m]))) > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of streams from {{ $labels.model }} take more than 10 s to begin. See its queue time.
      - alert: PaddockPortalFailing
        expr: |
          sum by (namespace) (rate(paddock_http_requests_total{status=~"5.."}[5m]))
            / sum by (namespace) (rate(paddock_http_requests_total{route!="/healthz"}[5m])) > 0.05
          and sum by (namespace) (increase(paddock_http_requests_total{status=~"5.."}[5m])) >= 3
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Over 5% of requests to the portal fail. See its log.
  - name: paddock-pipeline
    rules:
      - alert: PaddockDependencyDown
        expr: min by (namespace, dependency) (paddock_dependency_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A worker gets no answer from {{ $labels.dependency }}.
      - alert: PaddockOutageContinues
        expr: sum by (namespace, activity) (increase(paddock_retries_total{kind="outage"}[10m])) > 5
        labels: { severity: warning }
        annotations:
          summary: An outage keeps interrupting {{ $labels.activity }}. The workers' log has the cause.
      - alert: PaddockQueueStanding
        expr: max by (namespace, pool) (paddock_leases{state="waiting"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The pool {{ $labels.pool }} has had a queue for half an hour.
