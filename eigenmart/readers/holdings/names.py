"""What brokers and funds call the columns of a list of positions."""

from eigenmart.readers.headers import HOLDINGS, LISTINGS, NAME, Names

UNITS = ("weight", "value", "shares")

POSITIONS: Names = {
    **HOLDINGS,
    "symbol": HOLDINGS["symbol"] + ", symbol/isin, symbol/cusip",
    "notional": "notional value, notional, notional amount",
    "position_type": "l/s, position type, type",
    "base_value": "market value base, base market value, value base, base value, value in base, "
    "position value in base, market value base currency, market value in base currency, mkt val base",
    "price": "last price, close price, closing price, current price, market price, mark price, share price, mark, "
    "last, close, price, kurs",
    "name": NAME
    + ", description, security description, investment name, holding, holding name, issuer, product, bezeichnung",
    "account": "account number, account no, account id, client account id, account, acct, account name, "
    "portfolio, portfolio name, fund, konto, depot",
    "account_name": "account name, account alias, account type",
    "currency": "currency primary, local currency, local ccy, " + LISTINGS["currency"],
    "rate": "fx rate to base, rate to base, fx to base",
    "exchange": LISTINGS["exchange"],
    "id": "isin, cusip, sedol, conid",
    "asset_class": "asset category, security type, sec type, asset type, instrument type, product type, "
    "investment type, asset class, type",
    "level": "data discriminator, level of detail, row type, record type, level",
    "acquired": "date acquired, acquired, acquisition date, purchase date, date purchased, buy date, open date, "
    "open date time, date opened, entry date, trade date, lot date, kaufdatum",
    "cost": "cost basis, cost basis total, cost, total cost, unit cost, average cost, avg cost, cost price, "
    "cost per share, purchase price, price paid, buy price, entry price, book value, kaufkurs, einstand",
    "net_value": "net liquidation value, net liquidation, net account value, account value, net asset value, nav, "
    "total net assets, fund nav, aum",
    "delta": "delta, option delta",
    "position_delta": "position delta, net delta, delta shares, share equivalent",
    "multiplier": "multiplier, mult, contract size, contract multiplier",
    "underlying": "underlying, underlying symbol, underlying ticker, underlier",
    "right": "put/call, call/put, right, option type",
    "strike": "strike, strike price",
    "expiry": "expiry, expiration, expiration date, expiry date, exp",
    "maturity": "maturity, maturity date",
    # A table with one of these lists trades, whatever else it has.
    "action": "transaction type, transaction, trans code, action, activity, buy/sell, proceeds",
    # These may also be in a list of lots.
    "settlement": "settlement date, settle date, trade date, date/time, exec time, commission, commissions",
}
