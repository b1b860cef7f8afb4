// Messages between the hosts of a job's ranks.

#ifndef GNNC_RUNTIME_SUPPORT_CHANNEL_H
#define GNNC_RUNTIME_SUPPORT_CHANNEL_H

#include "runtime/support/Array.h"

#include <memory>
#include <string>
#include <vector>

namespace gnnc {

/// A rank's number, where one is kept for each of many rows.
using Owner = uint16_t;

template <typename T> std::vector<T> valuesIn(std::string_view Bytes) {
  std::vector<T> Values(Bytes.size() / sizeof(T));
  std::ranges::copy(Bytes, reinterpret_cast<char *>(Values.data()));
  return Values;
}

/// Every rank makes the same calls on a channel, in the same order, from one
/// thread at a time. Different channels are independent. By itself, this is a
/// lone rank's.
class Channel {
public:
  /// One for each rank.
  using Messages = std::vector<std::string>;

  explicit Channel(int Rank = 0, int Size = 1) : Rank(Rank), Size(Size) {}
  virtual ~Channel() = default;

  const int Rank, Size;

  /// Sends each rank its message, and waits for theirs.
  virtual Messages exchange(Messages ToEach) { return ToEach; }
  /// Another channel. All ranks open theirs in one order, on the main thread.
  virtual std::unique_ptr<Channel> open() {
    return std::make_unique<Channel>();
  }

  Messages gatherBytes(std::string_view Own) {
    return exchange(Messages(Size, std::string(Own)));
  }
  /// Every rank's values, end to end.
  template <typename T> std::vector<T> gather(std::span<const T> Own) {
    std::string Bytes;
    for (const std::string &Each : gatherBytes(bytesOf(Own)))
      Bytes += Each;
    return valuesIn<T>(Bytes);
  }
  template <typename T> std::vector<T> gatherOne(const T &Own) {
    return gather(std::span(&Own, 1));
  }
  /// The sum over all ranks, in their order.
  template <typename T> T total(T Own) {
    T Sum{};
    for (const T &Each : gatherOne(Own))
      Sum += Each;
    return Sum;
  }
};

/// Takes each of this rank's items to some rank, and answers back. Every rank
/// makes one at once, and then the same calls.
class Route {
public:
  /// `Peers` must outlive this.
  Route(Channel &Peers, std::span<const Owner> RankOfItem);

  /// Gives the items that all ranks send here: in the order of the ranks, and
  /// then in their own. An item has `Width` values.
  template <typename T>
  std::vector<T> send(std::span<const T> Items, size_t Width = 1) {
    return valuesIn<T>(sendBytes(bytesOf(Items), Width * sizeof(T)));
  }
  /// Given an answer for each item that came, gives one for each of its own.
  template <typename T>
  std::vector<T> answer(std::span<const T> Answers, size_t Width = 1) {
    std::vector<T> Own(Order.size() * Width);
    answerBytes(Answers.data(), Width * sizeof(T), Own.data());
    return Own;
  }
  /// The same with no types. It comes after a `send`.
  void answerBytes(const void *Answers, size_t ItemBytes, void *To);

  /// This rank's items, by the rank that they go to.
  std::vector<int32_t> Order;
  /// Where each rank's items start, and then the end: in `Order`, and among
  /// those that came with the last `send`.
  std::vector<int64_t> Going, Coming;

private:
  std::string sendBytes(std::string_view Items, size_t ItemBytes);

  Channel &Peers;
};

} // namespace gnnc

#endif
