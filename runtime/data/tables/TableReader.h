#ifndef GNNC_RUNTIME_DATA_TABLES_TABLEREADER_H
#define GNNC_RUNTIME_DATA_TABLES_TABLEREADER_H

#include "runtime/data/tables/IdSet.h"
#include "runtime/data/tables/Loader.h"

#include <deque>

namespace gnnc::data {

/// What the tables of one dataset share while they load.
struct ReadContext {
  const LoadOptions &Options;
  const ReadHooks &Hooks;
  Dataset Data;
  /// One for each table.
  std::deque<IdSet> Ids;
  /// The tables whose rows no longer line up with their files'.
  std::set<std::string> Thinned;
};

inline constexpr const char *NotASplit =
    "is not a split; write train, val or test, or leave it empty";

/// Whether the data must have this field.
inline bool isRequired(const plan::Field &Declared,
                       const LoadOptions &Options) {
  return Declared.Used && (Options.Labels || !Declared.Label ||
                           Declared.Shown == plan::Shown::AllRows);
}

/// Whether to read the field from this table, where it is called `Name`. Notes
/// a label that would show if the file had its `Heading`.
bool isRead(const plan::Field &Declared, const LoadOptions &Options,
            const RowSource &Table, const std::string &Name,
            const std::string &Heading);

inline bool readsSplit(const plan::Table &Declared,
                       const LoadOptions &Options) {
  return Options.Labels || Declared.ReadsSplit ||
         (Declared.Judged && Declared.Kind == plan::TableKind::Edges) ||
         Options.ScoredTable == Declared.Name;
}

Request requestFor(const plan::Table &Declared, const LoadOptions &Options);

/// Fills the table and the ids at `Position` in `Context`. The tables that it
/// refers to must have been read.
void readTable(const TableSource &Source, const plan::Table &Declared,
               size_t Position, ReadContext &Context);

} // namespace gnnc::data

#endif
