#include "runtime/data/Totals.h"

namespace gnnc::data {

Channel &peersOf(const Dataset &Data, const Table &Rows) {
  static Channel Alone;
  return Rows.InPart ? *Data.Peers : Alone;
}

void uniteFlags(Channel &Peers, std::span<uint8_t> Flags) {
  for (const std::string &Theirs : Peers.gatherBytes(bytesOf(Flags)))
    for (size_t I = 0; I < Flags.size(); ++I)
      Flags[I] |= static_cast<uint8_t>(Theirs.at(I));
}

std::vector<std::string> gatherTexts(Channel &Peers,
                                     std::span<const std::string> Own) {
  std::vector<uint64_t> Sizes;
  std::string Joined;
  for (const std::string &Text : Own) {
    Sizes.push_back(Text.size());
    Joined += Text;
  }
  const std::vector<char> Bytes = Peers.gather<char>(Joined);
  std::vector<std::string> All;
  const char *Next = Bytes.data();
  for (const uint64_t Size : Peers.gather<uint64_t>(Sizes)) {
    All.emplace_back(Next, Next + Size);
    Next += Size;
  }
  return All;
}

std::optional<std::string> textOfFirst(const Dataset &Data, const Table &Rows,
                                       int64_t Row, std::string_view Text) {
  constexpr int32_t NoRow = std::numeric_limits<int32_t>::max();
  Channel &Peers = peersOf(Data, Rows);
  const std::vector<int32_t> Firsts = Peers.gatherOne(
      Row < 0 ? NoRow : globalRow(Rows, static_cast<int32_t>(Row)));
  const auto First = std::ranges::min_element(Firsts);
  if (*First == NoRow)
    return std::nullopt;
  return Peers.gatherBytes(Text)[First - Firsts.begin()];
}

void agreeOnField(const Dataset &Data, const Table &Rows, Field &Column) {
  if (!Rows.InPart)
    return;
  Channel &Peers = *Data.Peers;
  if (Column.Kind == plan::FieldKind::Time) {
    int64_t Latest = NoTime;
    for (const int64_t Time : *Column.Times)
      Latest = std::max(Latest, Time);
    Column.LatestOfAll = greatestOfAll(Peers, Latest);
    return;
  }
  const auto AddZeros = [&]<typename T>(Lazy<Array<T>> &Values) {
    if (onAnyRank(Peers, !Values->empty()) && Values->empty())
      Values = Array<T>::ofRows(floatRows(Rows), Column.Width);
  };
  AddZeros(Column.Rest);
  AddZeros(Column.Empty);
}

} // namespace gnnc::data
