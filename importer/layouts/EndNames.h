// What the headings of an edge list say about its ends.

#ifndef GNNC_IMPORTER_LAYOUTS_ENDNAMES_H
#define GNNC_IMPORTER_LAYOUTS_ENDNAMES_H

#include "importer/layouts/Lines.h"

namespace gnnc::importer {

/// The headings, such as `source` and `to`, that can only be ends.
Words endWords();

/// The first of `Headings` that is the likeliest word for `Role`, which is
/// "src", "dst" or "rel".
std::optional<size_t> findRole(const Words &Headings, std::string_view Role);

/// Whether a value is a number or a time, which no heading is.
bool isData(const std::string &Text);

/// Whether a heading, such as `edge_weight`, is named as a value and no end is.
bool isValueHeading(const std::string &Heading);

bool isSmilesHeading(const std::string &Heading);

/// Whether two headings go together as ends do, like `sender` and `receiver`,
/// `protein1` and `protein2`, or `userId` and `movieId`.
bool areEndHeadings(const std::string &First, const std::string &Second);

/// The source and destination columns, if the headings and the values of a row
/// leave no doubt. `Row` may be empty.
std::optional<std::pair<size_t, size_t>> chooseEnds(const Words &Headings,
                                                    const Words &Row);

/// The two node sets that the headings of the ends name, such as `user` and
/// `movie`, or nothing if they name two roles within one set.
std::optional<std::pair<std::string, std::string>>
findEndSets(const std::string &From, const std::string &To);

} // namespace gnnc::importer

#endif
