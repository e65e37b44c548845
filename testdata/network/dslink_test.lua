test("tokens become bits, signals and tokens again", function()
  local tokens = { "NUL", "FCT", 0, 1, 255, "EOP", 170, "EOM" }
  local data, strobe = dslink.signals(dslink.encode(tokens))
  expect.equal(#data, 8 + 3 * 4 + 4 * 10)
  expect.equal(dslink.decode(dslink.recover(data, strobe)), tokens)
  expect.equal({ dslink.signals("0111 0100") }, { "01110100", "11011110" })
end)

test("a flipped bit shows at the next token's parity", function()
  expect.equal(dslink.encode { 1, "EOP" }, "10100000001101")
  expect.equal({ dslink.decode("10 11000000 1101") }, { nil, "parity", 11 })
  expect.equal({ dslink.recover("011", "111") }, { nil, "disconnect", 3 })
end)

test("mistakes name their place", function()
  expect.error(function() dslink.encode { 1, 256 } end, "got 256")
  expect.error(function() dslink.decode("01x") end, "character 3")
  expect.error(function() dslink.recover("01", "1") end, "differ in length")
end)
