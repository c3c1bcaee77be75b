// Every metric's name, meaning and source.
#include "control/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <deque>
#include <limits>
#include <sstream>

#include "base/log.h"
#include "control/process.h"

namespace ringway::control {
namespace {

using Label = prometheus::ClientMetric::Label;
using Labels = std::vector<Label>;
using Type = prometheus::MetricType;

constexpr auto kStatusLabels = std::to_array<const char*>({"1xx", "2xx", "3xx", "4xx", "5xx"});

struct Family : prometheus::MetricFamily {
  prometheus::ClientMetric& add(const Labels& labels) {
    prometheus::ClientMetric& series = metric.emplace_back();
    series.label = labels;
    return series;
  }
  template <class Number>
  void add(const Labels& labels, Number value) {
    prometheus::ClientMetric& series = add(labels);
    series.counter.value = series.gauge.value = static_cast<double>(value);
  }
};

Labels with(const Labels& labels, const char* name, std::string_view value) {
  Labels more = labels;
  more.push_back({name, std::string(value)});
  return more;
}

// Families in the order in which they are declared.
class Families {
 public:
  Family& counter(const char* name, const char* help) { return declare(name, help, Type::Counter); }
  Family& gauge(const char* name, const char* help) { return declare(name, help, Type::Gauge); }
  Family& histogram(const char* name, const char* help) { return declare(name, help, Type::Histogram); }

  std::vector<prometheus::MetricFamily> take() {
    return {std::move_iterator(families_.begin()), std::move_iterator(families_.end())};
  }

 private:
  Family& declare(const char* name, const char* help, Type type) {
    return families_.emplace_back(Family{{name, help, type}});
  }

  std::deque<Family> families_;
};

template <class Counters>
uint64_t sum(const base::PerWorker<Counters>& state, base::Counter Counters::* counter) {
  return state.sum([&](const Counters& counters) -> auto& { return counters.*counter; });
}

template <class Counters, class Array>
uint64_t sum(const base::PerWorker<Counters>& state, Array Counters::* array, size_t index) {
  return state.sum([&](const Counters& counters) -> auto& { return (counters.*array)[index]; });
}

template <class Counters>
void add_bytes(Family& family, const Labels& labels, const base::PerWorker<Counters>& state) {
  family.add(with(labels, "direction", "sent"), state.sum([](const Counters& c) -> auto& { return c.traffic.sent; }));
  family.add(with(labels, "direction", "received"),
             state.sum([](const Counters& c) -> auto& { return c.traffic.received; }));
}

template <class Counters>
void add_responses(Family& family, const Labels& labels, const base::PerWorker<Counters>& state) {
  for (size_t i = 0; i < kStatusLabels.size(); ++i) {
    family.add(with(labels, "code", kStatusLabels[i]), sum(state, &Counters::responses, i));
  }
}

template <class Counters>
void add_errors(Family& family, const Labels& labels, const base::PerWorker<Counters>& state) {
  for (size_t i = 0; i < base::kConsequences.size(); ++i) {
    const base::Consequence& cause = base::kConsequences[i];
    // Such a failure is either retried unseen or counted as `closed`.
    if (cause.retry == base::Consequence::Retry::same_backend) continue;
    if ((cause.blame == base::Consequence::Blame::pool) != std::is_same_v<Counters, route::PoolCounters>) continue;
    family.add(with(labels, "cause", cause.label), sum(state, &Counters::errors, i));
  }
}

void add_response_times(Family& family, const Labels& labels, const base::PerWorker<route::BackendCounters>& state) {
  const auto& bounds = route::kResponseMicroseconds;
  auto& histogram = family.add(labels).histogram;
  for (size_t i = 0; i <= bounds.size(); ++i) {
    histogram.sample_count += sum(state, &route::BackendCounters::response_buckets, i);
    histogram.bucket.push_back({histogram.sample_count, i < bounds.size() ? static_cast<double>(bounds[i]) / 1e6
                                                                          : std::numeric_limits<double>::infinity()});
  }
  histogram.sample_sum = static_cast<double>(sum(state, &route::BackendCounters::response_microseconds)) / 1e6;
}

void collect_backends(Families& out, const MetricSources& sources) {
  using Counters = route::BackendCounters;
  Family& up = out.gauge("ringway_backend_up", "1 when the backend is healthy.");
  Family& share = out.gauge("ringway_backend_keyspace_ratio", "Share of the pool's keys that the backend holds now.");
  Family& active = out.gauge("ringway_backend_active", "Requests and connections in flight.");
  Family& requests = out.counter("ringway_backend_requests_total", "HTTP responses from the backend, by class.");
  Family& connections = out.counter("ringway_backend_connections_total", "Connections opened to the backend.");
  Family& bytes = out.counter("ringway_backend_bytes_total", "Bytes sent to and received from the backend.");
  Family& errors = out.counter("ringway_backend_errors_total", "Failed attempts to use the backend.");
  Family& times = out.histogram("ringway_backend_response_seconds", "Time from a request to its response's head.");
  Family& remapped = out.counter("ringway_remapped_total", "Traffic served away from this backend, its key's owner.");
  for (const auto& account : sources.pools) {
    const route::Pool& pool = *account->view.routing;
    for (size_t index = 0; index < pool.backends->size(); ++index) {
      const route::Backend& backend = (*pool.backends)[index];
      const auto& state = backend.state->counters;
      const Labels labels{{"pool", pool.config->name}, {"backend", backend.name}};
      up.add(labels, account->view.up[index]);
      share.add(labels, account->shares[index]);
      active.add(labels, sum(state, &Counters::active));
      add_responses(requests, labels, state);
      connections.add(labels, sum(state, &Counters::connections));
      add_bytes(bytes, labels, state);
      add_errors(errors, labels, state);
      add_response_times(times, labels, state);
      for (size_t i = 0; i < route::kRemapLabels.size(); ++i) {
        remapped.add(with(labels, "reason", route::kRemapLabels[i]), sum(state, &Counters::remapped, i));
      }
    }
  }
}

void collect_pools(Families& out, const MetricSources& sources) {
  Family& info = out.gauge("ringway_ring_info", "Fingerprints that are equal on replicas that place keys alike.");
  Family& changes = out.counter("ringway_ring_changes_total", "Changes to the ring.");
  Family& last = out.gauge("ringway_ring_last_moved_ratio", "Share of all keys that the latest change moved.");
  Family& moved = out.counter("ringway_ring_moved_keyspace_total", "Shares of all keys that changes moved, summed.");
  Family& keyless = out.counter("ringway_keyless_total", "Traffic placed at random because it had no key.");
  Family& retries = out.counter("ringway_retries_total", "Attempts after the first.");
  Family& errors = out.counter("ringway_pool_errors_total", "Failures that are no backend's fault.");
  for (const auto& account : sources.pools) {
    const route::Pool& pool = *account->view.routing;
    const Labels labels{{"pool", pool.config->name}};
    info.add(with(with(labels, "fingerprint", account->fingerprint), "live_fingerprint", account->live_fingerprint), 1);
    for (size_t i = 0; i < kChangeCauseLabels.size(); ++i) {
      changes.add(with(labels, "cause", kChangeCauseLabels[i]), account->totals[i].changes);
      moved.add(with(labels, "cause", kChangeCauseLabels[i]), account->totals[i].moved);
    }
    last.add(labels, account->last_moved);
    keyless.add(labels, sum(*pool.state, &route::PoolCounters::keyless));
    retries.add(labels, sum(*pool.state, &route::PoolCounters::retries));
    add_errors(errors, labels, *pool.state);
  }
}

void collect_listeners(Families& out, const MetricSources& sources) {
  Family& active = out.gauge("ringway_listener_active", "Open client connections.");
  Family& connections = out.counter("ringway_listener_connections_total", "Client connections accepted.");
  Family& requests = out.counter("ringway_listener_requests_total", "HTTP responses sent to clients, by class.");
  Family& bytes = out.counter("ringway_listener_bytes_total", "Bytes sent to and received from clients.");
  for (const route::Listener& listener : sources.listeners) {
    const Labels labels{{"listener", listener.config->name}};
    active.add(labels, sum(*listener.state, &route::ListenerCounters::active));
    connections.add(labels, sum(*listener.state, &route::ListenerCounters::connections));
    add_responses(requests, labels, *listener.state);
    add_bytes(bytes, labels, *listener.state);
  }
}

void collect_service(Families& out, const MetricSources& sources) {
  Family& reloads = out.counter("ringway_config_reloads_total", "Reloads of the configuration.");
  reloads.add({{"result", "success"}}, sources.reloads.successes);
  reloads.add({{"result", "failure"}}, sources.reloads.failures);
  out.gauge("ringway_config_last_reload_successful", "0 when the latest reload was refused.")
      .add({}, sources.reloads.last_succeeded);
  out.gauge("ringway_config_last_reload_success_timestamp_seconds", "When a configuration was last taken into service.")
      .add({}, sources.reloads.last_success_time);
  Family& lookups = out.counter("ringway_dns_lookups_total", "Lookups of backends' host names.");
  lookups.add({{"result", "success"}}, sources.lookups.successes);
  lookups.add({{"result", "failure"}}, sources.lookups.failures);
  out.counter("ringway_log_dropped_lines_total", "Log lines dropped because their reader fell behind.")
      .add({}, base::dropped_log_lines());
  out.gauge("ringway_workers", "Threads that serve traffic.").add({}, sources.workers);
  out.gauge("ringway_build_info", "The version that is running.").add({{"version", std::string(version())}}, 1);
}

void collect_process(Families& out, const MetricSources& sources) {
  const Usage usage = measure_usage();
  out.counter("process_cpu_seconds_total", "User and system CPU time.").add({}, usage.cpu_seconds);
  out.gauge("process_resident_memory_bytes", "Resident memory.").add({}, usage.resident_bytes);
  out.gauge("process_virtual_memory_bytes", "Virtual memory.").add({}, usage.virtual_bytes);
  out.gauge("process_open_fds", "Open file descriptors.").add({}, usage.descriptors);
  out.gauge("process_max_fds", "The limit on open file descriptors.").add({}, descriptor_limit());
  out.gauge("process_start_time_seconds", "When the process started, in Unix time.").add({}, sources.start_time);
}

class Collector final : public prometheus::Collectable {
 public:
  explicit Collector(const MetricSources& sources) : sources_(sources) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Families families;
    collect_backends(families, sources_);
    collect_pools(families, sources_);
    collect_listeners(families, sources_);
    collect_service(families, sources_);
    collect_process(families, sources_);
    return families.take();
  }

 private:
  const MetricSources& sources_;
};

}  // namespace

std::string render_metrics(const MetricSources& sources) {
  std::ostringstream text;
  prometheus::TextSerializer().Serialize(text, Collector(sources).Collect());
  return std::move(text).str();
}

}  // namespace ringway::control
