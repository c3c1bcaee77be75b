// The tables that `./dev bench placement` prints, as Markdown.
#pragma once

namespace ringway::bench {

void print_schemes();
void print_lookup();
void print_rebuilt();
void print_published();

}  // namespace ringway::bench
