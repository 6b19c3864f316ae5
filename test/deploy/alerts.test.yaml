# For `promtool test rules`. Each alert has a series that fires it, and one that must not.
rule_files: [../../deploy/helm/paddock/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'paddock_chat_requests_total{model="failing",outcome="ok"}', values: 0+80x20 }
      - { series: 'paddock_chat_requests_total{model="failing",outcome="error"}', values: 0+20x20 }
      - { series: 'paddock_chat_requests_total{model="sound",outcome="ok"}', values: 0+99x20 }
      - { series: 'paddock_chat_requests_total{model="sound",outcome="error"}', values: 0+1x20 }
      - { series: 'paddock_chat_requests_total{model="sound",outcome="busy"}', values: 0+1x20 }
      - { series: 'paddock_chat_requests_total{model="sound",outcome="refused"}', values: 0+99x20 }
      - { series: 'paddock_chat_requests_total{model="quiet",outcome="error"}', values: 0+0.2x20 }
      - { series: 'paddock_chat_requests_total{model="full",outcome="ok"}', values: 0+50x20 }
      - { series: 'paddock_chat_requests_total{model="full",outcome="busy"}', values: 0+50x20 }
      - { series: 'paddock_chat_first_token_seconds_bucket{model="full",le="10"}', values: 0+5x20 }
      - { series: 'paddock_chat_first_token_seconds_bucket{model="full",le="20"}', values: 0+9x20 }
      - {
          series: 'paddock_chat_first_token_seconds_bucket{model="full",le="+Inf"}',
          values: 0+9x20,
        }
      - { series: 'paddock_chat_first_token_seconds_bucket{model="sound",le="10"}', values: 0+9x20 }
      - {
          series: 'paddock_chat_first_token_seconds_bucket{model="sound",le="+Inf"}',
          values: 0+9x20,
        }
      - {
          series: 'paddock_http_requests_total{namespace="a",route="/healthz",status="200"}',
          values: 0+99x20,
        }
      - {
          series: 'paddock_http_requests_total{namespace="a",route="/keys",status="503"}',
          values: 0+2x20,
        }
      - {
          series: 'paddock_http_requests_total{namespace="b",route="/keys",status="401"}',
          values: 0+99x20,
        }
      - {
          series: 'paddock_http_requests_total{namespace="b",route="/keys",status="503"}',
          values: 0+2x20,
        }
    alert_rule_test:
      - { eval_time: 4m, alertname: PaddockChatsFailing }
      - eval_time: 15m
        alertname: PaddockChatsFailing
        exp_alerts:
          - exp_labels: { severity: critical, model: failing }
            exp_annotations:
              summary: Over 5% of chats with failing fail. See its log, and the portal's.
      - eval_time: 15m
        alertname: PaddockModelBusy
        exp_alerts:
          - exp_labels: { severity: warning, model: full }
            exp_annotations:
              summary: Over 5% of chats with full find its queue full. Give it more capacity.
      - eval_time: 15m
        alertname: PaddockFirstTokenSlow
        exp_alerts:
          - exp_labels: { severity: warning, model: full }
            exp_annotations:
              summary: Over 5% of streams from full take more than 10 s to begin. See its queue time.
      - eval_time: 15m
        alertname: PaddockPortalFailing
        exp_alerts:
          - exp_labels: { severity: critical, namespace: a }
            exp_annotations:
              summary: Over 5% of requests to the portal fail. See its log.
  - interval: 1m
    input_series:
      - { series: 'paddock_dependency_up{dependency="temporal",pod="a"}', values: 0+0x40 }
      - { series: 'paddock_dependency_up{dependency="temporal",pod="b"}', values: 1+0x40 }
      - { series: 'paddock_dependency_up{dependency="registry",pod="a"}', values: 1+0x40 }
      - { series: 'paddock_retries_total{activity="deploy",kind="outage"}', values: 0+1x40 }
      - { series: 'paddock_retries_total{activity="score",kind="handover"}', values: 0+1x40 }
      - { series: 'paddock_leases{pool="jobs",state="waiting"}', values: 2+0x40 }
      - { series: 'paddock_leases{pool="turns",state="waiting"}', values: 1+0x15 0 1+0x25 }
    alert_rule_test:
      - eval_time: 10m
        alertname: PaddockDependencyDown
        exp_alerts:
          - exp_labels: { severity: critical, dependency: temporal }
            exp_annotations:
              summary: A worker gets no answer from temporal.
      - eval_time: 10m
        alertname: PaddockOutageContinues
        exp_alerts:
          - exp_labels: { severity: warning, activity: deploy }
            exp_annotations:
              summary: An outage keeps interrupting deploy. The workers' log has the cause.
      - eval_time: 35m
        alertname: PaddockQueueStanding
        exp_alerts:
          - exp_labels: { severity: warning, pool: jobs }
            exp_annotations:
              summary: The pool jobs has had a queue for half an hour.
