// The name, meaning and source of every metric that each backend has.
#include <limits>

#include "config/labels.h"
#include "control/drains.h"
#include "control/families.h"

namespace ringway::control::metrics {
namespace {

using Counters = route::BackendCounters;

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

template <class Visit>
void for_each_backend(const MetricSources& sources, Visit visit) {
  for (const auto& account : sources.pools) {
    const route::Pool& pool = *account->view.routing;
    for (ring::Index index = 0; index < pool.backends->size(); ++index) {
      const route::Backend& backend = (*pool.backends)[index];
      visit(Labels{{"pool", pool.config->name}, {"backend", backend.name}}, *backend.state, *account, index);
    }
  }
}

void collect_standing(Families& out, const MetricSources& sources) {
  Family& up = out.gauge("ringway_backend_up", "1 when the backend is healthy.");
  Family& state = out.gauge("ringway_backend_state", "Always 1. The label is the backend's state.");
  Family& drained = out.gauge("ringway_backend_drained", "1 when the backend is out of service and may be stopped.");
  Family& share = out.gauge("ringway_backend_keyspace_ratio", "Share of the pool's keys that the backend holds now.");
  const base::Time now = base::Clock::now();
  for_each_backend(sources,
                   [&](const Labels& labels, const route::BackendState&, const Account& account, ring::Index index) {
                     const route::Pool& pool = *account.view.routing;
                     up.add(labels, pool.conditions[index].up);
                     state.add(with(labels, "state", label_of(pool.config->backends[index].state)), 1);
                     drained.add(labels, is_drained(pool, index, now));
                     share.add(labels, account.shares[index]);
                   });
}

void collect_traffic(Families& out, const MetricSources& sources) {
  Family& active = out.gauge("ringway_backend_active", "Requests and connections in flight.");
  Family& requests = out.counter("ringway_backend_requests_total", "HTTP responses from the backend, by class.");
  Family& connections = out.counter("ringway_backend_connections_total", "Connections opened to the backend.");
  Family& bytes = out.counter("ringway_backend_bytes_total", "Bytes sent to and received from the backend.");
  Family& errors = out.counter("ringway_backend_errors_total", "Failed attempts to use the backend.");
  Family& times = out.histogram("ringway_backend_response_seconds", "Time from a request to its response's head.");
  Family& queued = out.gauge("ringway_backend_queued", "Requests and connections waiting for a place at the backend.");
  for_each_backend(sources, [&](const Labels& labels, const route::BackendState& backend, const Account&, ring::Index) {
    const auto& state = backend.counters;
    active.add(labels, backend.in_flight());
    add_responses(requests, labels, state);
    connections.add(labels, sum(state, &Counters::connections));
    add_bytes(bytes, labels, state);
    add_errors(errors, labels, state);
    add_response_times(times, labels, state);
    queued.add(labels, backend.gate.queued());
  });
}

void collect_affinity(Families& out, const MetricSources& sources) {
  Family& remapped = out.counter("ringway_remapped_total", "Traffic served away from this backend, its key's owner.");
  Family& pinned = out.counter("ringway_backend_pinned_total", "Requests that a pin brought to the backend.");
  Family& misplaced = out.gauge("ringway_backend_misplaced", "Open tunnels whose keys now belong elsewhere.");
  Family& rebalanced = out.counter("ringway_backend_rebalanced_total", "Misplaced tunnels that were closed.");
  for_each_backend(sources, [&](const Labels& labels, const route::BackendState& backend, const Account&, ring::Index) {
    const auto& state = backend.counters;
    for (size_t i = 0; i < route::kRemapLabels.size(); ++i) {
      remapped.add(with(labels, "reason", route::kRemapLabels[i]), sum(state, &Counters::remapped, i));
    }
    pinned.add(labels, sum(state, &Counters::pinned));
    misplaced.add(labels, sum(state, &Counters::misplaced));
    rebalanced.add(labels, sum(state, &Counters::rebalanced));
  });
}

}  // namespace

void collect_backends(Families& out, const MetricSources& sources) {
  collect_standing(out, sources);
  collect_traffic(out, sources);
  collect_affinity(out, sources);
}

}  // namespace ringway::control::metrics
