"""What brokers and funds call the columns of a list of positions."""

from eigenmart.readers.headers import HOLDINGS, LISTINGS, NAME, Names

POSITIONS: Names = {
    **HOLDINGS,
    "symbol": "holding ticker, security ticker, "
    + HOLDINGS["symbol"]
    + ", trading symbol, financial instrument, symbol/isin, symbol/cusip, kortnamn",
    "weight": HOLDINGS["weight"] + ", % of funds, % of assets, % of holdings, percent of assets",
    "value": HOLDINGS["value"]
    + ", total market value, cur val, mark value, market val, value at market price, marknadsvärde, valeur marchande",
    "shares": HOLDINGS["shares"]
    + ", shares/par value, shares/par, share count, units held, avail units, antal, volym, aantal, quantité",
    "accrued": "accrued income, accrued interest, accrued dividends, accrued",
    "notional": "notional value, notional, notional amount",
    "position_type": "l/s, position type, type, typ",
    "base_value": "market value base, base market value, value base, base value, value in base, "
    "position value in base, market value base currency, market value in base currency, mkt val base",
    "price": "last price, close price, closing price, current price, market price, mark price, current market price, "
    "share price, mark, ltp, last, close, price, kurs",
    "name": NAME
    + ", description, security description, investment name, holding, holdings, holding name, issuer, product, "
    "bezeichnung, namn",
    "account": "account number, account no, account id, client account id, account, acct, account name, "
    "account name/number, portfolio, portfolio name, fund, konto, depot",
    "account_name": "account name, account alias, account type",
    "currency": "currency primary, local currency, local ccy, " + LISTINGS["currency"],
    "rate": "fx rate to base, rate to base, fx to base",
    "exchange": LISTINGS["exchange"] + ", marknad",
    "id": "isin, cusip, sedol, conid",
    "asset_class": "asset category, security type, sec type, asset type, instrument type, product type, "
    "investment type, asset class, type, typ",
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
    # A table with one of these lists trades or orders, whatever else it has. Eigenmart's own orders have the last.
    "action": "transaction type, transaction, trans code, action, activity, buy/sell, b/s, proceeds, order type, "
    "order status, order id, order number, order no, time in force, tif, limit price, filled qty, filled quantity, "
    "fill price, trade id, exec id, execution id, net amount, gross amount, weight after",
    # These may also be in a list of lots.
    "settlement": "settlement date, settle date, trade date, date/time, exec time, commission, commissions",
}
