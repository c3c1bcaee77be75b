// `ringway demo`: a tour of the real proxy on loopback.
#pragma once

namespace ringway::cli {

struct DemoOptions {
  bool once = false;
};

int demo(const DemoOptions& options);

}  // namespace ringway::cli
