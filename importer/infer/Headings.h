// What the names of tables and columns say about them.

#ifndef GNNC_IMPORTER_INFER_HEADINGS_H
#define GNNC_IMPORTER_INFER_HEADINGS_H

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc::importer {

/// In lower case. Words also start at capitals, as in `movieId`.
std::vector<std::string> wordsOf(std::string_view Name);

bool hasWord(std::string_view Name,
             std::initializer_list<std::string_view> Words);

/// Whether its last word is `id` or the like.
bool isIdName(std::string_view Heading);

/// The same, or a word such as `no` or `code`, which other values have too.
bool isKeyName(std::string_view Heading);

/// The heading without such a word: "ship_to" for `ShipToID`.
std::string stemOfKey(std::string_view Heading);

/// What the table is about: its name without a date, without words such as
/// `dim`, and without those that most of `All` start or end with.
std::string subjectOf(std::string_view Table, std::span<const std::string> All);

/// Whether it numbers the rows of any table that has it, as `row_id` does.
bool isRowCounterName(std::string_view Heading);

/// Whether it names who did something, as `created_by` and `owner` do.
bool namesAgent(std::string_view Heading);

/// Whether the heading is the table's own name with such a word, as
/// `CategoryID` is in `categories`.
bool isOwnKeyName(std::string_view Heading, std::string_view Table);

/// Whether it ends as that heading does, or in the table's name in the
/// singular.
bool namesTable(std::string_view Heading, std::string_view Table);

/// Whether it suggests another row of its own table, as `parent_id` does.
bool namesOwnTable(std::string_view Heading);

/// Whether the name of an edge table says that `Table` is at the end `Role`.
bool isNamedEnd(std::string_view Edges, std::string_view Role,
                std::string_view Table);

/// A heading of a graph database's export, such as `:START_ID(Person)`,
/// `born:int` or `~label`.
struct TypedHeading {
  /// What the column is called here, or empty if it is to be left out.
  std::string Name;
  /// The group of nodes within which its ids are unique.
  std::string IdSpace;
};

/// One for each heading, or nothing if the table is not in that style.
std::optional<std::vector<TypedHeading>>
readTypedHeadings(const std::vector<std::string> &Headings);

} // namespace gnnc::importer

#endif
