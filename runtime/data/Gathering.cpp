#include "runtime/data/Gathering.h"

#include "runtime/data/Shards.h"

#include <cstring>

namespace gnnc::data {

/// About as much as rank 0 receives at once.
static constexpr size_t GatheredPieceBytes = size_t{16} << 20;

static Channel::Messages sendToFirst(Channel &Peers, std::string Own) {
  Channel::Messages ToEach(Peers.Size);
  ToEach[0] = std::move(Own);
  return Peers.exchange(std::move(ToEach));
}

void gatherInOrder(const Dataset &Data, const Table &Nodes,
                   std::string_view Owned, size_t RowBytes,
                   const std::function<void(std::string_view)> &Visit) {
  if (!Nodes.InPart)
    return Visit(Owned);
  Channel &Peers = *Data.Peers;
  const size_t Step = (GatheredPieceBytes / std::max<size_t>(RowBytes, 1)) + 1;
  std::string Piece;
  for (std::span<const Owner> Left = Nodes.InPart->Owners->span();
       !Left.empty();) {
    const auto Owners = Left.first(std::min(Step, Left.size()));
    Left = Left.subspan(Owners.size());
    const size_t Bytes = std::ranges::count(Owners, Peers.Rank) * RowBytes;
    const Channel::Messages Came =
        sendToFirst(Peers, std::string(Owned.substr(0, Bytes)));
    Owned.remove_prefix(Bytes);
    if (Peers.Rank != 0)
      continue;
    std::vector<size_t> Used(Came.size());
    Piece.clear();
    for (const Owner From : Owners) {
      Piece.append(Came[From], Used[From], RowBytes);
      Used[From] += RowBytes;
    }
    Visit(Piece);
  }
}

void gatherAtPlaces(Channel &Peers, std::span<const int32_t> Places,
                    const void *Items, size_t ItemBytes, void *To) {
  size_t Next = 0;
  do {
    std::string Own;
    for (; Next < Places.size() && Own.size() * Peers.Size < GatheredPieceBytes;
         ++Next)
      if (Places[Next] >= 0)
        Own.append(bytesOf(Places.subspan(Next, 1)))
            .append(static_cast<const char *>(Items) + (Next * ItemBytes),
                    ItemBytes);
    for (const std::string &Came : sendToFirst(Peers, std::move(Own))) {
      for (size_t At = 0; At < Came.size(); At += sizeof(int32_t) + ItemBytes) {
        int32_t Place = 0;
        std::memcpy(&Place, &Came[At], sizeof(Place));
        std::memcpy(static_cast<char *>(To) + (Place * ItemBytes),
                    &Came[At + sizeof(Place)], ItemBytes);
      }
    }
  } while (Peers.total(Places.size() - Next) > 0);
}

Names gatherNames(Channel &Peers, std::span<const int32_t> Places, size_t Count,
                  const std::function<std::string(size_t Item)> &TextOf) {
  struct Stretch {
    uint64_t Start;
    uint32_t Length, Rank;
  };
  std::string Bytes;
  std::vector<Stretch> Own(Places.size()), All(Peers.Rank == 0 ? Count : 0);
  for (size_t Item = 0; Item < Places.size(); ++Item) {
    const std::string Text = Places[Item] < 0 ? "" : TextOf(Item);
    Own[Item] = {Bytes.size(), static_cast<uint32_t>(Text.size()),
                 static_cast<uint32_t>(Peers.Rank)};
    Bytes += Text;
  }
  gatherAtPlaces(Peers, Places, Own.data(), sizeof(Stretch), All.data());
  const Channel::Messages Came = sendToFirst(Peers, std::move(Bytes));
  Names Texts;
  for (const auto &[Start, Length, Rank] : All)
    Texts.append(std::string_view(Came[Rank]).substr(Start, Length));
  return Texts;
}

Lazy<Names> gatherIds(const Dataset &Data, const Table &Nodes) {
  if (!Nodes.InPart)
    return Nodes.Ids;
  if (Nodes.InPart->IdsAreNumbers)
    return Names::rowNumbers(wholeRows(Nodes));
  return gatherNames(
      *Data.Peers, Nodes.InPart->Global->span().first(ownedRows(Nodes)),
      wholeRows(Nodes), [&](size_t Row) { return (*Nodes.Ids)[Row]; });
}

Lazy<Names> shareIds(const Dataset &Data, const Table &Nodes) {
  Lazy<Names> Ids = gatherIds(Data, Nodes);
  if (!Nodes.InPart || Nodes.InPart->IdsAreNumbers)
    return Ids;
  Array<char> Bytes(Data.Peers->gather(Ids->bytes().span()));
  Array<uint64_t> Ends(Data.Peers->gather(Ids->ends().span()));
  return Names(std::move(Bytes), std::move(Ends));
}

std::vector<int32_t> findInWhole(const Dataset &Data, const Table &Nodes,
                                 const Names &Ids) {
  struct Match {
    int32_t Id, Row;
  };
  std::vector<int32_t> Rows = findEach(Ids, *Nodes.Ids);
  std::vector<Match> Own;
  for (int32_t Id = 0; Id < std::ssize(Rows); ++Id)
    if (Rows[Id] >= 0 && Rows[Id] < ownedRows(Nodes))
      Own.push_back({Id, globalRow(Nodes, Rows[Id])});
  for (const auto [Id, Row] : Data.Peers->gather<Match>(Own))
    Rows[Id] = Row;
  return Rows;
}

} // namespace gnnc::data
