// Changes that several layouts make to a table of edges.

#ifndef GNNC_IMPORTER_LAYOUTS_EDGEROWS_H
#define GNNC_IMPORTER_LAYOUTS_EDGEROWS_H

#include "importer/layouts/Lines.h"

namespace gnnc::importer {

/// The headings of the source and the destination.
using EndHeadings = std::array<std::string, 2>;
inline const EndHeadings UsualEnds{"src", "dst"};

/// Whether each edge is there as often as its reverse. It reads them all.
bool listsBothDirections(RowSource &Edges, const EndHeadings &Ends = UsualEnds);

/// Follows each edge with its reverse, which has the same other cells. A loop
/// is repeated only with `RepeatLoops`.
Rows withReverses(Rows Edges, bool RepeatLoops,
                  const EndHeadings &Ends = UsualEnds);

/// Gives undirected edges both directions, with a note, unless they have them.
/// `Undirected` is what the file says, and the user's flag overrides it.
std::function<Rows()> withDirections(std::function<Rows()> Open,
                                     bool Undirected,
                                     const LayoutOptions &Options,
                                     const EndHeadings &Ends = UsualEnds);

/// The first rows as text: up to 1,000, and fewer of a wide table.
std::vector<Words> sampleRows(RowSource &Table);

/// Those of `Columns` in which `Sample` has seconds since 1970 with fractions.
/// A 32-bit float would round such a time to two minutes.
std::vector<size_t> findFractionalTimes(const std::vector<Words> &Sample,
                                        std::vector<size_t> Columns);

/// Reads the numbers in `Columns` as seconds since 1970.
Rows withInstants(Rows Table, std::vector<size_t> Columns);

} // namespace gnnc::importer

#endif
