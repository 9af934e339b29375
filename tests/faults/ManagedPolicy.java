import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Limits the settings of new topics, as managed clusters do. */
public class ManagedPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        Map<String, String> config = topic.configs();
        if (Long.parseLong(config.getOrDefault("max.message.bytes", "0")) > 8388608) {
            throw new PolicyViolationException("max.message.bytes is over 8388608");
        }
        if (config.containsKey("max.compaction.lag.ms")) {
            throw new PolicyViolationException("max.compaction.lag.ms may not be set");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
