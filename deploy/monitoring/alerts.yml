# Each alert has an entry in docs/runbook.md. The replicas' scrape job must be called upstander.
groups:
  - name: upstander
    rules:
      - alert: UpstanderDown
        expr: absent(up{job="upstander"} == 1)
        for: 2m
        labels: { severity: page }
        annotations: { summary: No replica answers. }

      - alert: UpstanderOutage
        expr: sum by (job) (rate(upstander_retries_total[3m])) > 0
        for: 5m
        labels: { severity: page }
        annotations: { summary: Replicas cannot use Kafka or Redis. }

      - alert: UpstanderStalled
        expr: >-
          (upstander_oldest_unscored_seconds > 30 or upstander_lag_records > 0)
            and rate(upstander_batch_size_count[30s]) == 0
        for: 30s
        labels: { severity: page }
        annotations: { summary: A replica has records to do and is finishing none. }

      - alert: UpstanderLagging
        expr: >-
          sum by (job) (upstander_lag_records)
            > 60 * (sum by (job) (rate(upstander_batch_size_sum[5m])) > 0)
        for: 10m
        labels: { severity: ticket }
        annotations: { summary: The backlog is over a minute's work. }

      - alert: UpstanderDeadLetters
        expr: sum by (job, reason) (increase(upstander_dead_letters_total[10m])) > 0
        labels: { severity: ticket }
        annotations: { summary: "Records were set aside as {{ $labels.reason }}." }

      - alert: UpstanderMappingDoesNotFit
        expr: sum by (job) (increase(upstander_mapping_problems_total[5m])) > 2
        labels: { severity: page }
        annotations: { summary: Most records are not being read as posts. }

      - alert: UpstanderFlagsAtZero
        expr: >-
          sum by (job) (increase(upstander_posts_total{action="flag"}[1h])) == 0
            and sum by (job) (increase(upstander_posts_total{action="flag"}[1d] offset 1h)) > 240
        labels: { severity: page }
        annotations: { summary: Nothing has been flagged for an hour. }

      - alert: UpstanderFlagsJumped
        expr: >-
          sum by (job) (increase(upstander_posts_total{action="flag"}[15m]))
            / sum by (job) (increase(upstander_posts_total[15m]))
            > 3 * sum by (job) (increase(upstander_posts_total{action="flag"}[1d] offset 15m))
            / sum by (job) (increase(upstander_posts_total[1d] offset 15m))
            and sum by (job) (increase(upstander_posts_total{action="flag"}[15m])) > 50
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: The share of posts that are flagged has tripled. }

      - alert: UpstanderCpuFallback
        expr: >-
          upstander_model_info{device="cpu"}
            and on (job) max_over_time(upstander_model_info{device="cuda"}[1d])
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: A replica is on the CPU where others have had a GPU. }

      # A replica can find each of the following at its start, before it is first scraped.
      - alert: UpstanderRedisLostData
        expr: >-
          sum by (job) (
            increase(upstander_redis_losses_total[1h]) > 0
              or upstander_redis_losses_total > 0 unless upstander_redis_losses_total offset 1h
          )
        labels: { severity: page }
        annotations: { summary: Redis has lost flags. }

      - alert: UpstanderPostsLost
        expr: >-
          sum by (job) (
            increase(upstander_lost_records_total[1h]) > 0
              or upstander_lost_records_total > 0 unless upstander_lost_records_total offset 1h
          )
        labels: { severity: page }
        annotations: { summary: "Kafka dropped {{ $value | humanize }} records before they were read." }

      - alert: UpstanderTopicReplaced
        expr: >-
          sum by (job) (
            increase(upstander_replaced_topics_total[1h]) > 0
              or upstander_replaced_topics_total > 0 unless upstander_replaced_topics_total offset 1h
          )
        labels: { severity: page }
        annotations: { summary: "A topic was deleted and created again, or lost its newest records." }

      - alert: UpstanderUnorderedEdits
        expr: >-
          sum by (job) (
            increase(upstander_unordered_edits_total[1h]) > 0
              or upstander_unordered_edits_total > 0 unless upstander_unordered_edits_total offset 1h
          )
        labels: { severity: ticket }
        annotations: { summary: "Edits may be missed, because a post's records are in several partitions." }

      - alert: UpstanderRetentionFailing
        expr: >-
          sum by (job) (
            increase(upstander_retention_failures_total[1h]) > 0
              or upstander_retention_failures_total > 0 unless upstander_retention_failures_total offset 1h
          )
        labels: { severity: ticket }
        annotations: { summary: "Old or erased events are not being cleaned from Kafka." }
