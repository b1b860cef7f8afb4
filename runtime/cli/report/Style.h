// How a report looks.

#ifndef GNNC_RUNTIME_CLI_REPORT_STYLE_H
#define GNNC_RUNTIME_CLI_REPORT_STYLE_H

#include <cstddef>

namespace gnnc::report {

/// The classes c0, c1 and so on.
inline constexpr size_t Colours = 8;

inline constexpr const char *StyleSheet = R"css(
:root { color-scheme: light dark; --paper: #fff; --ink: #1d2329; --dim: #5c6670; --rule: #dde2e6 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #16191d; --ink: #e4e8eb; --dim: #9ba5ae; --rule: #333a41 }
}
body { font: 14px/1.5 system-ui, sans-serif; max-width: 1100px; margin: 24px auto; padding: 0 16px;
  background: var(--paper); color: var(--ink) }
h1 { font-size: 24px }
h1, summary, figcaption, .legend { overflow-wrap: anywhere }
h2 { font-size: 17px; margin: 32px 0 10px }
summary, figcaption { font-weight: 600; margin: 6px 0 }
.c0, [data-on=device] { --c: #2a7fc4 } .c1, [data-on=host] { --c: #e08a12 }
.c2, [data-on=network] { --c: #14a076 } .c3, [data-on=bus] { --c: #b866b0 }
.c4 { --c: #d5502b } .c5 { --c: #56b4e9 } .c6 { --c: #9a9a1e } .c7 { --c: #858585 }
i { display: inline-block; width: 10px; height: 10px; background: var(--c) }
.legend { color: var(--dim); margin: 6px 0 }
.legend span { display: inline-block; margin-right: 16px }
.charts { display: grid; gap: 20px;
  grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)) }
figure { margin: 0 }
text { font-size: 11px; fill: var(--dim) }
.grid { stroke: var(--rule) }
.curve { fill: none; stroke: var(--c); stroke-width: 1.8; stroke-linecap: round;
  stroke-linejoin: round }
.curve:hover { stroke-width: 3.5 } .lone { stroke-width: 7 }
.train { stroke-dasharray: 7 5 } .test { stroke-dasharray: 0.5 4 }
.wide, .step { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: 3px 20px 3px 0; border-bottom: 1px solid var(--rule) }
td { white-space: nowrap }
.bar { display: flex; width: 240px; align-items: center }
.step { display: flex } .step svg { flex: none }
.step ol { flex: 1; min-width: 640px; margin: 0; padding: 0 }
.step li { display: flex; gap: 12px; height: 24px; line-height: 24px; white-space: nowrap }
.step li:hover { background: var(--rule) }
.step b, .step small { flex: 3; min-width: 0; overflow: hidden; text-overflow: ellipsis;
  font-weight: 400 }
.step small { flex: 2; color: var(--dim) }
.step li span { flex: none; width: 84px; text-align: right } .step li .bar { width: 120px }
.needs { fill: none; stroke: var(--dim); opacity: 0.6 }
.critical { stroke: #d6402b; stroke-width: 2; opacity: 1 }
circle { fill: var(--c); stroke: var(--c); stroke-width: 1.5 } .once { fill: var(--paper) }
)css";

} // namespace gnnc::report

#endif
