#include "runtime/support/Channel.h"

#include "runtime/support/CountingSort.h"

#include <cstring>

namespace gnnc {

Route::Route(Channel &Peers, std::span<const Owner> RankOfItem)
    : Order(RankOfItem.size()), Going(Peers.Size + 1), Coming(Peers.Size + 1),
      Peers(Peers) {
  countGroups(RankOfItem, std::span(Going));
  sortByGroup(RankOfItem, std::span(Going), Order.data());
}

std::string Route::sendBytes(std::string_view Items, size_t ItemBytes) {
  Channel::Messages ToEach(Peers.Size);
  for (int Rank = 0; Rank < Peers.Size; ++Rank) {
    ToEach[Rank].reserve((Going[Rank + 1] - Going[Rank]) * ItemBytes);
    for (int64_t At = Going[Rank]; At < Going[Rank + 1]; ++At)
      ToEach[Rank] += Items.substr(Order[At] * ItemBytes, ItemBytes);
  }
  std::string Came;
  for (int Rank = 0;
       const std::string &Each : Peers.exchange(std::move(ToEach))) {
    Came += Each;
    Coming[++Rank] = static_cast<int64_t>(Came.size() / ItemBytes);
  }
  return Came;
}

void Route::answerBytes(const void *Answers, size_t ItemBytes, void *To) {
  const std::string_view All(static_cast<const char *>(Answers),
                             Coming.back() * ItemBytes);
  Channel::Messages ToEach;
  for (int Rank = 0; Rank < Peers.Size; ++Rank)
    ToEach.emplace_back(
        All.substr(Coming[Rank] * ItemBytes,
                   (Coming[Rank + 1] - Coming[Rank]) * ItemBytes));
  size_t At = 0;
  for (const std::string &Each : Peers.exchange(std::move(ToEach)))
    for (size_t Done = 0; Done < Each.size(); Done += ItemBytes)
      std::memcpy(static_cast<char *>(To) + (Order[At++] * ItemBytes),
                  &Each[Done], ItemBytes);
}

} // namespace gnnc
