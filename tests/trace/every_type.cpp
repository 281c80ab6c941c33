// Uses every part of the C++ header. test_writers.py runs it and checks the trace.

#include <orpheus_probe.hpp>

#include <random>
#include <thread>

// Each thread has its own named ternary key, all of one dimension. `q` of 0 is the word's own.
template <class Word>
void lwe(const char* name, std::uint64_t q, double step) {
  std::mt19937_64 random(std::strlen(name));
  std::normal_distribution<double> noise(0, 8 * step / 4096);
  std::vector<std::int8_t> secret(64);
  for (auto& s : secret) s = static_cast<std::int8_t>(random() % 3) - 1;
  ORPHEUS(key(secret.data(), secret.size(), name));
  for (int run = 0; run < 2000; ++run) {
    std::vector<Word> mask(secret.size());
    const int message = run % 8 - 4;
    std::int64_t body = std::llround(message * step + noise(random));
    for (std::size_t i = 0; i < mask.size(); ++i) {
      mask[i] = static_cast<Word>(q ? random() % q : random());
      body += static_cast<std::int64_t>(mask[i]) * secret[i];
    }
    ORPHEUS(probe(name).key(name).modulus(q).slots(8).expect(message).lwe(mask.data(), 64, body));
  }
}

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  ORPHEUS(note("version", "test"));
  ORPHEUS(timing("total", 0.25));
  const std::uint16_t secret[] = {96, 1}, mask[] = {10, 20}, body[] = {70, 88};
  if (mode == "no slots") ORPHEUS(probe("bare").lwe(mask, 2, 0));
  if (!mode.empty()) {
    lwe<std::uint32_t>("u32", 0, 1 << 29);
    if (mode == "abort") std::abort();
    return 0;
  }
  std::thread threads[] = {
      std::thread(lwe<std::uint32_t>, "u32", 0, 1 << 29),
      std::thread(lwe<std::int32_t>, "signed", 0, 1 << 29),
      std::thread(lwe<std::int64_t>, "prime", 1000000007, 1000000007 / 8.0),
  };
  for (auto& thread : threads) thread.join();
  // (10 + 20X)(−1 + X) = −30 − 10X modulo X² + 1 and 97, so the phases are 3 and 1.
  const int messages[] = {0, 0};
  ORPHEUS(key(secret, 2, "", 97));
  ORPHEUS(probe("glwe").modulus(97).slots(2).margin(0.125).expect(messages, 2).glwe(mask, 1, 2, body));
}
