// Building metric families from the workers' counters. Only for the files that define metrics.
#pragma once

#include <prometheus/metric_family.h>

#include <deque>
#include <string>
#include <vector>

#include "control/metrics.h"

namespace ringway::control::metrics {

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

inline Labels with(const Labels& labels, const char* name, std::string_view value) {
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

// In backend_metrics.cpp.
void collect_backends(Families& out, const MetricSources& sources);

}  // namespace ringway::control::metrics
