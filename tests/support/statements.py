"""One account of 5 million dollars, as brokers and funds export it."""

import polars as pl
from homes import random_walks

CLOSES = {"ALDR": 30.0, "BRCH": 40.0, "CEDR": 50.0, "DGWD": 20.0, "ELMW": 10.0}
NET_VALUE = 5_000_000
WEIGHTS = {"ALDR": 0.6, "BRCH": 0.4, "CEDR": -0.5}


def market(n_days):
    """Ending at `CLOSES`."""
    walks = random_walks(list(CLOSES), n_days)
    last = pl.col("symbol").replace_strict(CLOSES)
    return walks.with_columns(close=pl.col("close") / pl.col("close").last().over("symbol") * last)


EXPORTS = {
    "values and cash": "symbol,value\nALDR,3000000\nBRCH,2000000\nCEDR,-2500000\nCASH,2500000\n",
    "shares and cash": "symbol,shares\nALDR,100000\nBRCH,50000\nCEDR,-50000\nUSD,2500000\n",
    "a net value below": "symbol,value\nALDR,3000000\nBRCH,2000000\nCEDR,-2500000\n\nNet Liquidation Value,5000000\n",
    "a net value above": "Net account value: $5000000\nsymbol,qty\nALDR,100000\nBRCH,50000\nCEDR,-50000\n",
    "a column of net values": "symbol,value,NAV\nALDR,3e6,5e6\nBRCH,2e6,5e6\nCEDR,-2.5e6,5e6\n",
    "weights beside values": "Ticker,Market Value,% of NAV\nALDR,3000000,60\nBRCH,2000000,40\nCEDR,-2500000,-50\n",
    "values and their percentages": "Ticker,Market Value,Market Value %\nALDR,3e6,60\nBRCH,2e6,40\nCEDR,-2.5e6,-50\n",
    "shorts that have positive values": (
        "Symbol,Quantity,Market Value\nALDR,100000,3e6\nBRCH,50000,2e6\nCEDR,-50000,2.5e6\nCash Balance,,2.5e6\n"
    ),
    "headings": (
        "Symbol,Market Value\nLong positions\nALDR,3e6\nBRCH,2e6\nTotal long,5e6\nShort positions\nCEDR,2.5e6\n"
        "Balances\nCash & Equivalents,2.5e6\nTotal,5e6\n"
    ),
    "a column of sides": "Symbol,L/S,Value\nALDR,L,3e6\nBRCH,L,2e6\nCEDR,S,2.5e6\nTotal Cash,,2.5e6\n",
    "sums below": (
        "Symbol,Value\nALDR,3e6\nBRCH,2e6\nSecurities Sold Short\nCEDR,2.5e6\nTotal Equity,2.5e6\nCash,3e6\n"
        "Margin Loan,5e5\nLong Market Value,5e6\nGross Exposure,7.5e6\nPortfolio Value,5e6\n"
    ),
    "percentages of each side": (
        "AUM,9e8\nNAV,5e6\nSymbol,Value,PercentOfNAV\nALDR,3e6,60\nBRCH,2e6,40\nCEDR,-2.5e6,100\n"
    ),
    "percentages of the gross value": (
        "Ticker,Market Value,% of Portfolio\nALDR,3e6,40\nBRCH,2e6,26.67\nCEDR,-2.5e6,33.33\nCash,2.5e6,\n"
    ),
    "one net value for two custodians": (
        "Account,Symbol,Value,Fund NAV\nX,ALDR,3e6,5e6\nY,BRCH,2e6,5e6\nY,CEDR,-2.5e6,5e6\n"
    ),
    "bonds and dividends": (
        "Symbol,Description,Qty,Price\nALDR,,100000,30\nBRCH,,50000,40\nCEDR,,-50000,50\n"
        "912828XB1,Treasury 2.5% 2030,2000000,100\nCash,,500000,\n\n"
        "Recent dividends\nSymbol,Shares,Amount\nDGWD,100,15\n"
    ),
    "suffixes": "symbol,value\nALDR US Equity,3e6\nBRCH UW,1e6\nNYSE:BRCH,1e6\nCEDR.O,-2.5e6\nUSD Curncy,2.5e6\n",
    "German": "Symbol;Anzahl;Kurswert\nALDR;100.000;3.000.000,00\nBRCH;50.000;2.000.000,00\n"
    "CEDR;-50.000;-2.500.000,00\nLiquidität;;2.500.000,00\n",
    "two accounts, a sweep fund and a pending row": """\
Account Number,Account Name,Symbol,Description,Quantity,Last Price,Current Value,Percent Of Account,Type
X1,Main,SPAXX**,HELD IN MONEY MARKET,,,"$2,500,000.00",62.50%,Cash,
X1,Main,ALDR,ALDER MILLS,100000,$30.00,"$3,000,000.00",75.00%,Margin,
X1,Main,BRCH,BIRCH FOODS,25000,$40.00,"$1,000,000.00",25.00%,Margin,
X1,Main,CEDR,CEDAR POWER,-50000,$50.00,"-$2,500,000.00",-62.50%,Short,
X1,Main,Pending Activity,,,,-$120.00,,,
X2,Pension,BRCH,BIRCH FOODS,25000,$40.00,"$1,000,000.00",100.00%,Cash,

"The data in this file is for your information only, and may change."
""",
    "two custodians of one fund": (
        "Account,Symbol,Market Value,% of NAV\nPB1,ALDR,3e6,60%\nPB2,BRCH,2e6,40%\nPB2,CEDR,-2.5e6,-50%\n"
    ),
    "a table for each account": """\
"Positions for all accounts"

"College Fund ...123"
"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)","% of Acct (% of Account)","Security Type"
"ALDR","ALDER MILLS","100,000","$30.00","$3,000,000.00","100%","Equity"
"CEDR","CEDAR POWER","-50,000","$50.00","-$2,500,000.00","N/A","Equity"
"Cash & Cash Investments","--","--","--","$2,500,000.00","83.33%","Cash and Money Market"
"Account Total","--","--","--","$3,000,000.00","--","--"

"Stock Plan ...456"
"Symbol","Description","Qty (Quantity)","Price","Mkt Val (Market Value)","% of Acct (% of Account)","Security Type"
"BRCH","BIRCH FOODS","50,000","$40.00","$2,000,000.00","100%","Equity"
"Account Total","--","--","--","$2,000,000.00","--","--"
""",
    "tagged sections with lots": """\
Statement,Header,Field Name,Field Value
Account Information,Header,Field Name,Field Value
Account Information,Data,Base Currency,USD
Net Asset Value,Header,Asset Class,Prior Total,Current Long,Current Short,Current Total,Change
Net Asset Value,Data,Cash ,2400000,2500000,0,2500000,100000
Net Asset Value,Data,Stock,2450000,5000000,-2500000,2500000,50000
Net Asset Value,Data,Total,4850000,7500000,-2500000,5000000,150000
Mark-to-Market Performance Summary,Header,Asset Category,Symbol,Quantity,Current Price
Mark-to-Market Performance Summary,Data,Stocks,DGWD,5,20
Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Open,Quantity,Mult,Close Price,Value,Code
Open Positions,Data,Summary,Stocks,USD,ALDR,-,100000,1,30,3000000,
Open Positions,Data,Lot,Stocks,USD,ALDR,"2019-02-14, 10:05:11",70000,,30,2100000,LT
Open Positions,Data,Lot,Stocks,USD,ALDR,"2019-04-22, 14:40:02",30000,,30,900000,ST
Open Positions,Data,Summary,Stocks,USD,BRCH,-,50000,1,40,2000000,
Open Positions,Data,Summary,Stocks,USD,CEDR,-,-50000,1,50,-2500000,
Open Positions,Total,,Stocks,USD,,,,,,2500000,
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds
Trades,Data,Order,Stocks,USD,ELMW,"2020-01-06, 10:00:00",100,10,-1000
""",
    "balances, positions and trades": """\
Account Summary
Account,Net Account Value,Total Gain
Brokerage 7001,5000000.00,12.5

Investment Name,Symbol,Shares,Share Price,Total Value,
ALDER MILLS,ALDR,100000,30.00,3000000.00,
BIRCH FOODS,BRCH,50000,40.00,2000000.00,
CEDAR POWER,CEDR,-50000,50.00,-2500000.00,


Trade Date,Settlement Date,Transaction Type,Investment Name,Symbol,Shares,Share Price,Net Amount,Fees,
01/14/2020,01/16/2020,Buy,ALDER MILLS,ALDR,20,29.10,-582.00,0,
""",
    "lots under their position": """\
Symbol,Date Acquired,Quantity,Value
ALDR,Multiple,100000,3000000
,01/02/2019,60000,1800000
,03/04/2019,40000,1200000
BRCH,05/06/2019,20000,800000
BRCH,07/08/2019,30000,1200000
CEDR,07/08/2019,-50000,-2500000
VMFXX,,2500000,2500000
""",
    "dates of purchase": (
        "Symbol,Date,Shares\nALDR,2020-01-06,60000\nBRCH,2020-02-03,50000\nALDR,2020-03-02,40000\n"
        "CEDR,2020-03-09,-50000\nCash,,2500000\n"
    ),
    "options by their delta": """\
Symbol,Quantity,Price,Market Value,Delta
ALDR,80000,30,2400000,1
ALDR  201218C00030000,400,2.5,100000,0.5
BRCH,50000,40,2000000,
CEDR 12/18/2020 50.00 P,2500,1.6,400000,-0.2
Cash,,,100000,
""",
}
