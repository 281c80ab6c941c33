// Noise probes for any C++17 program on a POSIX system. `orpheus probe` reads what they write.
//
//     ORPHEUS(key(secret.data(), secret.size()));
//     ORPHEUS(probe("sum").slots(32).expect(3).lwe(mask.data(), mask.size(), body));
//     ORPHEUS(timing("total", seconds));
//
// Probes write only when the program is compiled with -DORPHEUS_PROBES and the environment
// variable ORPHEUS_TRACE names a file. Without the definition their arguments are never evaluated
// and they compile to nothing. They may be called from any thread.
//
// A trace holds each ciphertext's exact error, and no key or message unless ORPHEUS_TRACE_SECRETS
// is 1. KEEP IT PRIVATE: the errors give the key to whoever holds the ciphertexts too.
//
// The format is specified in docs/probe-format.md.

#ifndef ORPHEUS_PROBE_HPP
#define ORPHEUS_PROBE_HPP

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef ORPHEUS_PROBES
#define ORPHEUS(...) (::orpheus::detail::Sink::get().is_open() ? ::orpheus::__VA_ARGS__ : void())
#else
// The dead branch keeps variables that only a probe uses from being reported as unused.
#define ORPHEUS(...) (false ? ::orpheus::__VA_ARGS__ : void())
#endif

namespace orpheus {
namespace detail {

__extension__ using Wide = unsigned __int128;
__extension__ using SignedWide = __int128;

enum Kind : std::uint32_t { KEY = 1, CIPHERTEXT, TIMING, NOTE, END, PROBE, ERRORS };

// The process's one trace file. A probe never stops its program: on a fault it gives the trace
// up, and the missing end record tells the reader.
class Sink {
 public:
  static Sink& get() {
    // Never destroyed, since other threads may still probe while the process exits.
    static Sink* sink = new Sink;
    return *sink;
  }

  bool is_open() {
    std::lock_guard<std::mutex> lock(mutex_);
    return file_ >= 0;
  }

  // Unbuffered, so that a crash loses at most the record being written.
  void write(std::string_view bytes, bool is_last = false) {
    std::lock_guard<std::mutex> lock(mutex_);
    while (file_ >= 0 && !bytes.empty()) {
      const ssize_t written = ::write(file_, bytes.data(), bytes.size());
      if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
      else if (errno != EINTR) close(std::strerror(errno));
    }
    if (is_last) close("");
  }

  void give_up(const std::string& reason) {
    std::lock_guard<std::mutex> lock(mutex_);
    close(reason);
  }

 private:
  static constexpr std::string_view HEADER{"\x89ORPH\r\n\x1a\2\0\0\0", 12};

  Sink() {
    const char* path = std::getenv("ORPHEUS_TRACE");
    if (!path || !*path) return;
    if (const char* reason = open(path)) {
      close("");
      complain(std::string("cannot write ") + path + ": " + reason);
      return;
    }
    write(HEADER);
    static const pid_t owner = getpid();
    std::atexit([] {
      if (getpid() == owner) get().write({"\5\0\0\0\0\0\0\0", 8}, true);
    });
  }

  // Returns why the file cannot be used, or null.
  const char* open(const char* path) {
    file_ = ::open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    struct stat status;
    if (file_ < 0 || fstat(file_, &status) != 0) return std::strerror(errno);
    if (!S_ISREG(status.st_mode)) return nullptr;
    if (flock(file_, LOCK_EX | LOCK_NB) != 0) return "another process is writing it";
    char start[8];
    const ssize_t size = pread(file_, start, sizeof start, 0);
    if (size < 0 || std::memcmp(start, HEADER.data(), static_cast<std::size_t>(size)) != 0)
      return "it exists and is not a trace";
    const char* append = std::getenv("ORPHEUS_TRACE_APPEND");
    const bool keeps = append && std::string_view(append) == "1";
    if (fchmod(file_, 0600) != 0 || (!keeps && ftruncate(file_, 0) != 0))
      return std::strerror(errno);
    return nullptr;
  }

  void close(const std::string& reason) {
    if (file_ < 0) return;
    ::close(file_);
    file_ = -1;
    if (!reason.empty()) complain(reason);
  }

  static void complain(const std::string& reason) {
    std::fprintf(stderr, "orpheus-probe: %s; tracing stops here\n", reason.c_str());
  }

  std::mutex mutex_;
  int file_ = -1;
};

class Record {
 public:
  explicit Record(Kind kind) { number(kind, 4).number(0, 4); }

  Record& number(Wide value, std::size_t size) {
    for (; size--; value >>= 8) bytes_.push_back(static_cast<char>(value & 0xff));
    return *this;
  }

  Record& real(double value) {
    std::uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    return number(bits, 8);
  }

  Record& length(std::string_view name) {
    return check(name.size() <= 255, "a name is over 255 bytes").number(name.size(), 1);
  }

  Record& text(std::string_view text) {
    bytes_ += text;
    return *this;
  }

  Record& check(bool holds, std::string_view complaint) {
    if (!holds) Sink::get().give_up(std::string(complaint));
    return *this;
  }

  std::size_t hash() const { return std::hash<std::string>()(bytes_); }

  void write() {
    const std::size_t size = bytes_.size() - 8;
    check(size <= 64u << 20, "a record is over 64 MiB");
    for (std::size_t i = 0; i < 4; ++i) bytes_[4 + i] = static_cast<char>(size >> 8 * i);
    Sink::get().write(bytes_);
  }

 private:
  std::string bytes_;
};

// `value` modulo `modulus`, where 0 stands for 2^128. A negative value counts from the top.
template <class Integer>
Wide reduced(Integer value, Wide modulus) {
  const Wide bits = static_cast<Wide>(value);
  if ((modulus & (modulus - 1)) == 0) return bits & (modulus - 1);
  if (value > 0 || value == 0) return bits % modulus;
  return modulus - 1 - ~bits % modulus;
}

inline bool holds_secrets() {
  const char* asked = std::getenv("ORPHEUS_TRACE_SECRETS");
  return asked && std::string_view(asked) == "1";
}

// The latest secret of each name and size, and the probes that the trace has described.
struct Known {
  struct Secret {
    std::uint32_t number;
    std::vector<int> coefficients;
  };

  static Known& get() {
    static Known* known = new Known;
    return *known;
  }

  std::mutex mutex;
  std::uint32_t count = 0;
  std::map<std::pair<std::string, std::size_t>, std::shared_ptr<const Secret>> secrets;
  std::set<std::uint64_t> probes;
};

// The integers modulo q, which may be 2^128.
struct Modulus {
  Wide largest;

  // Adds to `sum`, and says whether it reached q.
  bool add(Wide& sum, Wide term) const {
    const bool wraps = sum > largest - term;
    sum = wraps ? sum - (largest - term) - 1 : sum + term;
    return wraps;
  }

  // The quotient and the remainder of value·factor by q.
  std::pair<std::uint64_t, Wide> times(Wide value, std::uint64_t factor) const {
    std::uint64_t quotient = 0;
    Wide rest = 0;
    for (int bit = 63 - __builtin_clzll(factor); bit >= 0; --bit) {
      quotient = 2 * quotient + add(rest, rest);
      if (factor >> bit & 1) quotient += add(rest, value);
    }
    return {quotient, rest};
  }

  Wide negated(Wide value) const { return value ? largest - (value - 1) : 0; }
};

// body − Σ mask_i·secret_i in Z_q[X]/(X^size + 1), where `words` is the mask and then the body.
inline std::vector<Wide> phases(const std::vector<Wide>& words, const std::vector<int>& secret,
                                std::size_t size, Modulus q) {
  std::vector<Wide> phases(words.end() - static_cast<std::ptrdiff_t>(size), words.end());
  for (std::size_t at = 0; at < secret.size(); ++at) {
    const std::size_t shift = at % size;
    for (std::size_t i = 0; secret[at] && i < size; ++i) {
      const auto weight = static_cast<std::uint64_t>(std::abs(secret[at]));
      const Wide term = q.times(words[at - shift + i], weight).second;
      const bool wraps = i + shift >= size;
      q.add(phases[i + shift - wraps * size], wraps == (secret[at] < 0) ? q.negated(term) : term);
    }
  }
  return phases;
}

inline double centred(double distance, double period) {
  return distance - period * std::round(distance / period);
}

}  // namespace detail

// Gives the probes a secret key, which decrypts every later ciphertext of its size. A GLWE key is its
// polynomials end to end. Where a library stores −1 as q − 1, give q as `modulus`.
template <class Integer>
void key(const Integer* coefficients, std::size_t size, std::string_view name = "",
         detail::Wide modulus = 0) {
  if (!modulus && sizeof(Integer) < 16) modulus = detail::Wide{1} << (8 * sizeof(Integer) % 128);
  detail::Record record(detail::KEY);
  record.length(name).text(name);
  std::vector<int> secret;
  for (std::size_t i = 0; i < size; ++i) {
    detail::Wide value = detail::reduced(coefficients[i], modulus);
    if (value > (modulus - 1) / 2) value -= modulus;
    record.check(value + 32768 < 65536, "a secret key's coefficients must fit 16 signed bits");
    record.number(value, 2);
    secret.push_back(static_cast<std::int16_t>(value));
  }
  if (detail::holds_secrets()) return record.write();
  detail::Known& known = detail::Known::get();
  std::lock_guard<std::mutex> lock(known.mutex);
  auto& latest = known.secrets[{std::string(name), size}];
  if (!latest || latest->coefficients != secret)
    latest.reset(new detail::Known::Secret{++known.count, std::move(secret)});
}

// Records how long one run of a step took.
inline void timing(std::string_view name, double seconds) {
  detail::Record(detail::TIMING).length(name).text(name).real(seconds).write();
}

// Records a fact about the run, such as note("version", "1.2").
inline void note(std::string_view name, std::string_view text) {
  detail::Record record(detail::NOTE);
  record.check(text.size() <= 255, "a note is over 255 bytes");
  record.length(name).text(name).text(text).write();
}

// Records a ciphertext under a name: options first, then lwe() or glwe().
// The body is ⟨mask, key⟩ + message·modulus/slots + noise. For the other sign, negate the key.
class probe {
 public:
  explicit probe(std::string_view name) : name_(name) {}

  // Plaintexts around the torus, padding included. Required.
  probe& slots(std::uint64_t slots) { return slots_ = slots, *this; }
  // The ciphertext modulus. By default, that of the word type.
  probe& modulus(detail::Wide modulus) { return modulus_ = modulus, *this; }
  // The noise tolerated, as a fraction of the torus. By default, half a slot.
  probe& margin(double margin) { return margin_ = margin, *this; }
  // A fraction of the torus to add to the phase, cancelling a bias that is there by design.
  probe& offset(double offset) { return offset_ = offset, *this; }
  // The name given to key().
  probe& key(std::string_view name) { return key_ = name, *this; }

  // The right message, or a GLWE's `size` messages.
  template <class Integer>
  probe& expect(Integer message) { return expect(&message, 1); }
  template <class Integer>
  probe& expect(const Integer* messages, std::size_t size) {
    return expected_.assign(messages, messages + size), *this;
  }

  template <class Word>
  void lwe(const Word* mask, std::size_t dimension, std::common_type_t<Word> body) {
    glwe(mask, dimension, 1, &body);
  }

  // `mask` is `dimension` polynomials end to end, and `body` one, constant coefficient first.
  template <class Word>
  void glwe(const Word* mask, std::size_t dimension, std::size_t size, const Word* body) {
    constexpr std::size_t width = sizeof(Word);
    const detail::Wide native = width < 16 ? detail::Wide{1} << (8 * width % 128) : 0;
    const detail::Wide modulus = modulus_ ? modulus_ : native;
    if (slots_ == 0) return give_up("needs slots(): the plaintexts around the torus");
    if (modulus - 1 > native - 1) return give_up("has a modulus too large for its words");
    if (!expected_.empty() && expected_.size() != size)
      return give_up("needs one expected message for each coefficient");
    std::vector<detail::Wide> words;
    for (std::size_t i = 0; i < (dimension + 1) * size; ++i)
      words.push_back(detail::reduced(i < dimension * size ? mask[i] : body[i % size], modulus));
    if (!detail::holds_secrets()) return write_errors(words, size, {modulus - 1});
    detail::Record record(detail::CIPHERTEXT);
    record.number(dimension, 4).number(size, 4).number(slots_, 8).real(margin_).real(offset_);
    record.number(width, 1).number(!expected_.empty(), 1).length(name_).length(key_);
    record.text(name_).text(key_).number(modulus - 1, width);
    for (const auto message : expected_) record.number(detail::reduced(message, slots_), 8);
    for (const auto word : words) record.number(word, width);
    record.write();
  }

 private:
  void give_up(const std::string& reason) const {
    detail::Sink::get().give_up("probe \"" + std::string(name_) + "\" " + reason);
  }

  detail::Record description(std::uint64_t number, std::size_t size, detail::Modulus q) const {
    detail::Record record(detail::PROBE);
    record.number(number, 8).number(size, 4).number(slots_, 8).real(margin_);
    return record.number(!expected_.empty(), 1).length(name_).text(name_).number(q.largest, 16);
  }

  void write_errors(const std::vector<detail::Wide>& words, std::size_t size, detail::Modulus q) {
    // A hash and not a count, so that forked processes give a probe the same number.
    const std::uint64_t number = description(0, size, q).hash();
    const std::size_t mask_size = words.size() - size;
    detail::Known& known = detail::Known::get();
    std::unique_lock<std::mutex> lock(known.mutex);
    const auto secret = known.secrets[{std::string(key_), mask_size}];
    if (known.probes.insert(number).second) description(number, size, q).write();
    lock.unlock();
    if (!secret)
      return give_up("needs a key named \"" + std::string(key_) + "\" of " +
                     std::to_string(mask_size) + " coefficients: give it to key() first");
    bool is_trivial = true;
    for (std::size_t i = 0; i < mask_size; ++i) is_trivial &= words[i] == 0;
    detail::Record record(detail::ERRORS);
    record.number(number, 8).number(secret->number, 4).number(is_trivial, 1);
    const double width = 1 / static_cast<double>(slots_);
    const auto phases = detail::phases(words, secret->coefficients, size, q);
    for (std::size_t i = 0; i < size; ++i) {
      const auto [below, rest] = q.times(phases[i], slots_);
      const bool is_above = rest > q.largest / 2;
      const double part = is_above ? -static_cast<double>(q.negated(rest)) : static_cast<double>(rest);
      const double distance = part / (static_cast<double>(q.largest) + 1) * width + offset_;
      const double residue = detail::centred(distance, width);
      double noise = residue;
      if (!expected_.empty()) {
        const detail::Wide expected = detail::reduced(expected_[i], slots_), slots = slots_;
        const detail::Wide off = (slots + below + is_above - expected + slots / 2) % slots;
        const auto centred_off = static_cast<detail::SignedWide>(off - slots / 2);
        noise = detail::centred(distance + static_cast<double>(centred_off) * width, 1);
      }
      record.real(noise).real(residue);
    }
    record.write();
  }

  std::string_view name_, key_;
  std::uint64_t slots_ = 0;
  detail::Wide modulus_ = 0;
  double margin_ = 0, offset_ = 0;
  std::vector<detail::SignedWide> expected_;
};

}  // namespace orpheus

#endif
