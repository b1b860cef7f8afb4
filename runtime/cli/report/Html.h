// Text for a page.

#ifndef GNNC_RUNTIME_CLI_REPORT_HTML_H
#define GNNC_RUNTIME_CLI_REPORT_HTML_H

#include <string>
#include <string_view>

namespace gnnc::report {

/// Valid UTF-8 that is plain text in an element or in a quoted attribute.
std::string escaped(std::string_view Text);

/// With a unit that suits it, such as "1.25 ms".
std::string formatSeconds(double Seconds);

} // namespace gnnc::report

#endif
