// The name, meaning and source of the metrics of pools, listeners and the process, and the rendering of all.
#include "control/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "base/log.h"
#include "base/stock.h"
#include "control/families.h"
#include "control/process.h"

namespace ringway::control {
namespace {

using namespace metrics;

void collect_pools(Families& out, const MetricSources& sources) {
  Family& info = out.gauge("ringway_ring_info", "Fingerprints that are equal on replicas that place keys alike.");
  Family& changes = out.counter("ringway_ring_changes_total", "Changes to the ring.");
  Family& last = out.gauge("ringway_ring_last_moved_ratio", "Share of all keys that the latest change moved.");
  Family& moved = out.counter("ringway_ring_moved_keyspace_total", "Shares of all keys that changes moved, summed.");
  Family& keyless = out.counter("ringway_keyless_total", "Traffic placed at random because it had no key.");
  Family& retries = out.counter("ringway_retries_total", "Attempts after the first.");
  Family& denied = out.counter("ringway_retries_denied_total", "Retries that the budget did not allow.");
  Family& pins = out.counter("ringway_pins_total", "Pins that were issued, moved to another backend, or invalid.");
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
    keyless.add(labels, sum(pool.state->counters, &route::PoolCounters::keyless));
    retries.add(labels, sum(pool.state->counters, &route::PoolCounters::retries));
    denied.add(labels, sum(pool.state->counters, &route::PoolCounters::retries_denied));
    for (size_t i = 0; i < route::kPinEventLabels.size(); ++i) {
      pins.add(with(labels, "event", route::kPinEventLabels[i]),
               sum(pool.state->counters, &route::PoolCounters::pins, i));
    }
    add_errors(errors, labels, pool.state->counters);
  }
}

void collect_discovery(Families& out, const MetricSources& sources) {
  Family& stale = out.gauge("ringway_discovery_stale", "1 while the latest answer failed, was empty or over a limit.");
  Family& backends = out.gauge("ringway_discovery_backends", "Backends that the pool has from the source.");
  for (const SourceStatus& status : sources.discovery) {
    const Labels labels{{"pool", status.pool}, {"source", status.source}};
    stale.add(labels, status.stale);
    backends.add(labels, status.backends);
  }
}

void collect_listeners(Families& out, const MetricSources& sources) {
  Family& active = out.gauge("ringway_listener_active", "Open client connections.");
  Family& connections = out.counter("ringway_listener_connections_total", "Client connections accepted.");
  Family& requests = out.counter("ringway_listener_requests_total", "HTTP responses sent to clients, by class.");
  Family& bytes = out.counter("ringway_listener_bytes_total", "Bytes sent to and received from clients.");
  Family& dropped = out.counter("ringway_listener_dropped_datagrams_total", "UDP datagrams that were not passed on.");
  Family& failed = out.counter("ringway_listener_handshake_failures_total", "Failed TLS handshakes and PROXY headers.");
  for (const route::Listener& listener : sources.listeners) {
    const Labels labels{{"listener", listener.config->name}};
    dropped.add(labels, sum(*listener.state, &route::ListenerCounters::dropped_datagrams));
    failed.add(labels, sum(*listener.state, &route::ListenerCounters::failed_greetings));
    active.add(labels, listener.state->open());
    connections.add(labels, sum(*listener.state, &route::ListenerCounters::connections));
    add_responses(requests, labels, *listener.state);
    add_bytes(bytes, labels, *listener.state);
  }
}

void collect_overload(Families& out, const MetricSources& sources) {
  Family& shed =
      out.counter("ringway_listener_shed_total", "Idle connections closed, and new ones refused, at a limit.");
  for (const route::Listener& listener : sources.listeners) {
    for (size_t limit = 0; limit < route::kLimitLabels.size(); ++limit) {
      const Labels labels = with({{"listener", listener.config->name}}, "limit", route::kLimitLabels[limit]);
      for (size_t kind = 0; kind < route::kShedLabels.size(); ++kind) {
        shed.add(
            with(labels, "kind", route::kShedLabels[kind]),
            listener.state->sum([&](const route::ListenerCounters& each) -> auto& { return each.shed[limit][kind]; }));
      }
    }
  }
  out.gauge("ringway_connections_limit", "The limit on client connections.").add({}, sources.limits.connections);
  out.gauge("ringway_buffered_bytes", "Memory that buffers take up.").add({}, base::stocked_bytes());
  out.gauge("ringway_buffered_bytes_limit", "The limit on that.").add({}, sources.limits.memory);
}

void collect_certificates(Families& out, const MetricSources& sources) {
  // One file may serve in several places.
  std::map<std::string_view, int64_t> expiries;
  const auto note = [&](const config::Certificate& each) { expiries[each.cert.path] = each.identity.get()->expires(); };
  for (const route::Listener& listener : sources.listeners) {
    if (listener.config->tls) std::ranges::for_each(listener.config->tls->certificates, note);
  }
  for (const auto& account : sources.pools) {
    const auto& tls = account->view.routing->config->tls;
    if (tls && tls->certificate) note(*tls->certificate);
  }
  if (expiries.empty()) return;
  Family& family = out.gauge("ringway_certificate_expiry_timestamp_seconds", "When a certificate in use expires.");
  for (const auto& [file, time] : expiries) family.add({{"file", std::string(file)}}, time);
}

void collect_service(Families& out, const MetricSources& sources) {
  Family& reloads = out.counter("ringway_config_reloads_total", "Reloads of the configuration.");
  reloads.add({{"result", "success"}}, sources.reloads.successes);
  reloads.add({{"result", "failure"}}, sources.reloads.failures);
  out.gauge("ringway_config_last_reload_successful", "0 when the latest reload was refused.")
      .add({}, sources.reloads.last_succeeded);
  out.gauge("ringway_config_last_reload_success_timestamp_seconds", "When a configuration was last taken into service.")
      .add({}, sources.reloads.last_success_time);
  Family& lookups = out.counter("ringway_dns_lookups_total", "Lookups of host names and services.");
  lookups.add({{"result", "success"}}, sources.lookups.successes);
  lookups.add({{"result", "failure"}}, sources.lookups.failures);
  out.counter("ringway_log_dropped_lines_total", "Log lines dropped because their reader fell behind.")
      .add({}, base::dropped_log_lines());
  Family& lines = out.counter("ringway_access_log_lines_total", "Lines of the access log.");
  lines.add({{"result", "written"}}, sources.access_log.written);
  lines.add({{"result", "dropped"}}, sources.access_log.dropped);
  out.gauge("ringway_workers", "Threads that serve traffic.").add({}, sources.workers);
  out.gauge("ringway_old_processes", "Replaced processes that still have connections.").add({}, sources.old_processes);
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
    collect_discovery(families, sources_);
    collect_listeners(families, sources_);
    collect_overload(families, sources_);
    collect_certificates(families, sources_);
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
