# promtool test rules deploy/monitoring/alerts_test.yml
# Each alert is quiet at one time, and firing at a later one.
rule_files: [alerts.yml]
evaluation_interval: 30s
tests:
  - name: the last replica goes
    interval: 10s
    input_series:
      - series: up{job="upstander",instance="a"}
        values: 1x60 0x60
    promql_expr_test:
      - expr: &UpstanderDown count(ALERTS{alertname="UpstanderDown",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - { expr: *UpstanderDown, eval_time: 15m, exp_samples: [{ value: 1 }] }

  - name: a short outage, and then one that lasts
    interval: 1m
    input_series:
      - series: upstander_retries_total{job="upstander",instance="a"}
        values: 0 0 5x12 5+12x20
    promql_expr_test:
      - expr: &UpstanderOutage count(ALERTS{alertname="UpstanderOutage",alertstate="firing"})
        eval_time: 8m
        exp_samples: []
      - { expr: *UpstanderOutage, eval_time: 25m, exp_samples: [{ value: 1 }] }

  - name: idle, then far behind but working, then stalled
    interval: 10s
    input_series:
      - series: upstander_oldest_unscored_seconds{job="upstander",instance="a"}
        values: 0x30 900x60
      - series: upstander_lag_records{job="upstander",instance="a"}
        values: 0x30 5000x60
      - series: upstander_batch_size_count{job="upstander",instance="a"}
        values: 0x28 0+5x32 160x30
    promql_expr_test:
      - expr: &UpstanderStalled count(ALERTS{alertname="UpstanderStalled",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - { expr: *UpstanderStalled, eval_time: 13m, exp_samples: [{ value: 1 }] }

  - name: the backlog outgrows a minute of work
    interval: 1m
    input_series:
      - series: upstander_lag_records{job="upstander",instance="a"}
        values: 500x20 5000x20
      - series: upstander_batch_size_sum{job="upstander",instance="a"}
        values: 0+1000x40
    promql_expr_test:
      - expr: &UpstanderLagging count(ALERTS{alertname="UpstanderLagging",alertstate="firing"})
        eval_time: 19m
        exp_samples: []
      - { expr: *UpstanderLagging, eval_time: 35m, exp_samples: [{ value: 1 }] }

  - name: a first dead letter
    interval: 1m
    input_series:
      - series: upstander_dead_letters_total{job="upstander",instance="a",reason="not_json"}
        values: 0x10 1x10
    promql_expr_test:
      - expr: &UpstanderDeadLetters count(ALERTS{alertname="UpstanderDeadLetters",alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - { expr: *UpstanderDeadLetters, eval_time: 12m, exp_samples: [{ value: 1 }] }

  - name: one odd sample, then many
    interval: 1m
    input_series:
      - series: upstander_mapping_problems_total{job="upstander",instance="a"}
        values: 0x2 1x8 1+6x10
    promql_expr_test:
      - expr: &UpstanderMappingDoesNotFit count(ALERTS{alertname="UpstanderMappingDoesNotFit",alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - { expr: *UpstanderMappingDoesNotFit, eval_time: 15m, exp_samples: [{ value: 1 }] }

  - name: flags stop
    interval: 1m
    input_series:
      - series: upstander_posts_total{job="upstander",instance="a",action="flag"}
        values: 0+10x120 1200x120
    promql_expr_test:
      - expr: &UpstanderFlagsAtZero count(ALERTS{alertname="UpstanderFlagsAtZero",alertstate="firing"})
        eval_time: 150m
        exp_samples: []
      - { expr: *UpstanderFlagsAtZero, eval_time: 200m, exp_samples: [{ value: 1 }] }

  - name: traffic rises, then the share of flags does
    interval: 1m
    input_series:
      - series: upstander_posts_total{job="upstander",instance="a",action="flag"}
        values: 0+10x120 1200+100x60 7200+1000x30
      - series: upstander_posts_total{job="upstander",instance="a",action="allow"}
        values: 0+1000x120 120000+10000x91
    promql_expr_test:
      - expr: &UpstanderFlagsJumped count(ALERTS{alertname="UpstanderFlagsJumped",alertstate="firing"})
        eval_time: 170m
        exp_samples: []
      - { expr: *UpstanderFlagsJumped, eval_time: 200m, exp_samples: [{ value: 1 }] }

  - name: a replica comes back without its GPU
    interval: 1m
    input_series:
      - series: upstander_model_info{job="upstander",instance="a",device="cuda"}
        values: 1x10
      - series: upstander_model_info{job="upstander",instance="a",device="cpu"}
        values: _x12 1x20
    promql_expr_test:
      - expr: &UpstanderCpuFallback count(ALERTS{alertname="UpstanderCpuFallback",alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - { expr: *UpstanderCpuFallback, eval_time: 25m, exp_samples: [{ value: 1 }] }

  - name: a new replica finds a loss
    interval: 1m
    input_series:
      - series: upstander_redis_losses_total{job="upstander",instance="a"}
        values: 0x20
      - series: upstander_redis_losses_total{job="upstander",instance="b"}
        values: _x10 1x10
    promql_expr_test:
      - expr: &UpstanderRedisLostData count(ALERTS{alertname="UpstanderRedisLostData",alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - { expr: *UpstanderRedisLostData, eval_time: 15m, exp_samples: [{ value: 1 }] }

  - name: records expire unread
    interval: 1m
    input_series:
      - series: upstander_lost_records_total{job="upstander",instance="a"}
        values: 0x10 4x10
    promql_expr_test:
      - expr: &UpstanderPostsLost count(ALERTS{alertname="UpstanderPostsLost",alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - { expr: *UpstanderPostsLost, eval_time: 15m, exp_samples: [{ value: 1 }] }

  - name: a topic is replaced
    interval: 1m
    input_series:
      - series: upstander_replaced_topics_total{job="upstander",instance="a"}
        values: 0x10 4x10
    promql_expr_test:
      - expr: &UpstanderTopicReplaced count(ALERTS{alertname="UpstanderTopicReplaced",alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - { expr: *UpstanderTopicReplaced, eval_time: 15m, exp_samples: [{ value: 1 }] }

  - name: a post is seen in two partitions
    interval: 1m
    input_series:
      - series: upstander_unordered_edits_total{job="upstander",instance="a"}
        values: 0x10 4x10
    promql_expr_test:
      - expr: &UpstanderUnorderedEdits count(ALERTS{alertname="UpstanderUnorderedEdits",alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - { expr: *UpstanderUnorderedEdits, eval_time: 15m, exp_samples: [{ value: 1 }] }

  - name: cleaning fails
    interval: 1m
    input_series:
      - series: upstander_retention_failures_total{job="upstander",instance="a"}
        values: 0x10 4x10
    promql_expr_test:
      - expr: &UpstanderRetentionFailing count(ALERTS{alertname="UpstanderRetentionFailing",alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - { expr: *UpstanderRetentionFailing, eval_time: 15m, exp_samples: [{ value: 1 }] }
