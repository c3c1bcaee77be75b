// Measures every placement scheme, for docs/placement.md.
#include "tables.h"

int main() {
  ringway::bench::print_schemes();
  ringway::bench::print_lookup();
  ringway::bench::print_rebuilt();
  ringway::bench::print_published();
}
