#include "runtime/data/PositionalLeaks.h"

#include "runtime/data/Totals.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {
namespace {

/// The nodes, or edges among them, if they have times. Otherwise null.
const Table *findDatedTable(const Dataset &Data, int Nodes) {
  for (const Table &Rows : Data.Tables)
    if ((&Rows == &Data.Tables[Nodes] || liesAmong(Rows, Nodes)) &&
        (!Rows.UndeclaredDates.empty() ||
         std::ranges::count(Rows.Fields, plan::FieldKind::Time, &Field::Kind) >
             0))
      return &Rows;
  return nullptr;
}

} // namespace

void refusePositionalLeaks(const std::string &Name, EncodedEdges From,
                           const Dataset &Data, int Nodes,
                           const Dataset &Imported,
                           std::span<const int> Matches,
                           const LoadOptions &Options) {
  // Only a run with a time bound looks for dates.
  if (Options.FindDates)
    for (const Table *Dated : {findDatedTable(Data, Nodes),
                               findDatedTable(Imported, Matches[Nodes])})
      if (Dated)
        throw Error(fmt::format(
            "{} is a positional encoding, which is made from the rows of {} "
            "whatever their times, so under a time bound it would show the "
            "future; leave it out of the model",
            Name, quote(Dated->Name)));

  const Table *Scored = plan::findNamed(Data.Tables, Options.ScoredTable);
  if (!Scored || !liesAmong(*Scored, Nodes) || wholeRows(*Scored) == 0)
    return;
  if (Options.Labels && !hasSplit(Data, *Scored))
    throw Error(fmt::format(
        "{} is a positional encoding, and the scored links of {} have no "
        "split, so it would show those that training holds out; give them a "
        "`split` column, and import them with it",
        Name, quote(Scored->Name)));
  const std::span<const Split> Now = Scored->Splits->span();
  const std::span<const Split> Then =
      Imported.Tables[Matches[Scored - Data.Tables.data()]].Splits->span();
  const int64_t Shown = countRows(Data, *Scored, [&](int32_t Row) {
    return !Now.empty() && isHeldOut(Now[Row]) &&
           (From == EncodedEdges::All || Then.empty() || !isHeldOut(Then[Row]));
  });
  if (Shown > 0)
    throw Error(fmt::format(
        "{} is a positional encoding that would show {} of the held-out links "
        "of {}; import again with --model, which leaves them out of it",
        Name, Shown, quote(Scored->Name)));
}

} // namespace gnnc::data
